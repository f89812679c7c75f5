"""Documents as plain text, short enough for a prompt."""

import re
from html.parser import HTMLParser

FILING_HEAD, FILING_TAIL = 6_000, 3_000  # characters
NEWS, CRYPTO_NEWS = 3_000, 2_000
_FILING = re.compile(r"(?i)\d+-[KQF](/A)?|filing")
_UNSEEN = {"script", "style", "head", "ix:header"}  # the last holds a filing's XBRL facts
_INLINE = {"a", "b", "em", "font", "i", "span", "strong", "sub", "sup", "u"}


def excerpt(text: str, kind: str, *, crypto: bool = False) -> str:
    """Return a document without its HTML: a filing's two ends, or the start of anything else."""
    text = _plain(text)
    if not _FILING.fullmatch(kind):
        return text[: CRYPTO_NEWS if crypto else NEWS]
    if len(text) <= FILING_HEAD + FILING_TAIL:
        return text
    return f"{text[:FILING_HEAD]}…{text[-FILING_TAIL:]}"


def _plain(markup: str) -> str:
    # Feeds wrap their text in CDATA, which the parser drops. It fails on other marked sections.
    markup = re.sub(r"<!\[CDATA\[|\]\]>", "", markup).replace("<![", "<! [")
    reader = _Reader()
    reader.feed(markup + " ")  # or the parser holds back an ending such as "AT&T"
    reader.close()
    return " ".join("".join(reader.parts).split())


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN and not self._inside:
            self._inside = tag
        elif (self._inside, tag) == ("head", "body"):  # a head need not be closed
            self._inside = None
        self._break_at(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = None
        self._break_at(tag)

    def handle_data(self, data: str) -> None:
        if not self._inside:
            self.parts.append(data)

    def _break_at(self, tag: str) -> None:
        if tag not in _INLINE:
            self.parts.append(" ")
