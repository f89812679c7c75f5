"""Where a league is served. The log does not say, so `arena serve` leaves a note in the folder."""

import re
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import ValidationError, field_validator

from arena.core.http import is_url
from arena.core.models import Model

NOTE = "address.json"
JOIN_PAGE = "site/join.html"
INVITATION = "#invitation="  # a fragment reaches no server, and so no log and no referrer
_IN_SITE = re.compile(r"/site(/[^/]*\.(html|xml|txt))?/*$")


class Address(Model):
    url: str = "http://127.0.0.1:8000"
    install: str | None = None  # what entrants give to `pip install`

    @field_validator("url")
    @classmethod
    def _is_plain(cls, url: str) -> str:
        parts = urlsplit(url)
        plain = url.isprintable() and not set(url) & set(" ?#@")
        if not (plain and parts.scheme in ("http", "https") and parts.hostname):
            raise ValueError("give the league's public address, such as https://league.example")
        return url.rstrip("/")

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """Return where the league was last served, if it ever was."""
        try:
            return cls.model_validate_json((folder / NOTE).read_bytes())
        except (FileNotFoundError, ValidationError):  # the next `serve` writes it anew
            return None

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def caveat(self) -> str | None:
        """Say why entrants' browsers could not use this address."""
        remedy = "put a proxy with TLS in front, and give its address as --url https://..."
        if self.is_local:
            return f"Only this machine can reach {self.url}. For others, {remedy}"
        if urlsplit(self.url).scheme == "http":
            return f"Browsers sign only over HTTPS. For them, {remedy}"
        return None

    def link(self, invitation: str) -> str:
        return f"{self.url}/{JOIN_PAGE}{INVITATION}{invitation}"


def invitation_in(text: str) -> str:
    """Return the code of an invitation, given that or its link."""
    return text.strip().rpartition(INVITATION)[2]


def league_address(address: str) -> str:
    """Return the league's own folder or URL, given that or what a browser shows."""
    if address.startswith("file://"):
        from urllib.request import url2pathname

        return url2pathname(_IN_SITE.sub("", urlsplit(address).path))
    if is_url(address):
        return _IN_SITE.sub("", re.split("[?#]", address)[0])
    return address
