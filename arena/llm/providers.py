"""Where models are served, and which key may go there."""

import io
import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator

from arena.core.models import Json, Model, unknown
from arena.core.user_files import decoded

Api = Literal["openai", "anthropic"]

# name: (prefix of its variables, address)
SHIPPED = {
    "anthropic": ("ANTHROPIC", "https://api.anthropic.com"),
    "ark": ("ARK", "https://ark.cn-beijing.volces.com/api/v3"),
    "dashscope": ("DASHSCOPE", "https://dashscope.aliyuncs.com/compatible-mode/v1"),
    "deepseek": ("DEEPSEEK", "https://api.deepseek.com/v1"),
    "glm": ("GLM", "https://open.bigmodel.cn/api/paas/v4"),
    "google": ("GOOGLE", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "kimi": ("KIMI", "https://api.moonshot.cn/v1"),
    "local": ("LOCAL", "http://127.0.0.1:8080/v1"),
    "minimax": ("MINIMAX", "https://api.minimax.io/v1"),
    "openai": ("OPENAI", "https://api.openai.com/v1"),
    "openrouter": ("OPENROUTER", "https://openrouter.ai/api/v1"),
    "proxy": ("PROXY", ""),
    "tencent": ("TENCENT", "https://api.hunyuan.cloud.tencent.com/v1"),
    "zhipu": ("BIGMODEL", "https://open.bigmodel.cn/api/paas/v4"),
}
_VENDORS_KEYS = {f"{prefix}_API_KEY" for prefix, url in SHIPPED.values() if "https:" in url}


def variable(name: str) -> str:
    """Return a setting from the environment, else from `./.env`, else the empty string."""
    from dotenv import dotenv_values

    if value := os.environ.get(name):
        return value.strip()
    text = decoded(file.read_bytes()) if (file := Path(".env")).is_file() else ""
    return (dotenv_values(stream=io.StringIO(text), interpolate=False).get(name) or "").strip()


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.username or parts.password or parts.query:
        raise ValueError("an address holds no password or query: name the key in api_key_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address such as http://127.0.0.1:8080/v1")
    return url.rstrip("/")


def _variable_name(name: str) -> str:
    # Some keys, such as `gsk_…` and `hf_…`, are valid names but for their one long word.
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or re.search(r"[^_]{25}", name):
        # Not quoted: it may well be the key itself.
        raise ValueError("expected the name of a variable, such as MY_API_KEY, and not a key")
    return name


class Provider(Model):
    """An address, and the variable that holds its key. With no variable, no key is sent."""

    base_url: Annotated[str, AfterValidator(_address)]
    api_key_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    api: Api = "openai"

    @classmethod
    def named(cls, name: str) -> Self:
        """Return a shipped provider, moved to `{PREFIX}_BASE_URL` if that is set."""
        prefix = prefix_of(name)
        address = variable(f"{prefix}_BASE_URL") or SHIPPED[name.lower()][1]
        if not address:
            raise ValueError(f"provider {name!r} has no address: set {prefix}_BASE_URL")
        values = {
            "base_url": address,
            "api_key_env": f"{prefix}_API_KEY",
            "api": shipped_api(name),
        }
        if prefix == "LOCAL" and not variable("LOCAL_API_KEY"):
            del values["api_key_env"]
        return cls.parse(values, f"{prefix}_BASE_URL")

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def hostname(self) -> str | None:
        return urlsplit(self.base_url).hostname

    @property
    def on_this_machine(self) -> bool:
        return self.hostname in ("127.0.0.1", "::1", "localhost")

    def key(self) -> str:
        """Return the key to send to this address, which is empty if it takes none.

        Raises:
            ValueError: If the variable is unset, or holds the key of a provider elsewhere.
        """
        if self.api_key_env is None:
            return ""
        if self.api_key_env.upper() in _VENDORS_KEYS:  # Windows ignores a variable's case
            self.check_key_belongs_here()
        key = variable(self.api_key_env)
        if not key:
            raise ValueError(
                f"no key for {self.host}: set {self.api_key_env} in the environment or in .env"
            )
        if not re.fullmatch(r"[!-~]+", key):
            raise ValueError(f"{self.api_key_env} holds a space or a character that no key has")
        return key

    def check_key_belongs_here(self) -> None:
        """Raise ValueError unless this machine ties the key, `X_API_KEY`, to this address.

        Files get passed around, so one that names an address and a variable proves nothing.
        """
        if self.api_key_env is None or self.on_this_machine:
            return
        prefix = self.api_key_env.removesuffix("_API_KEY")
        own = [url for each, url in SHIPPED.values() if each == prefix]
        origins = {urlsplit(url)[:2] for url in (*own, variable(f"{prefix}_BASE_URL"))}
        if urlsplit(self.base_url)[:2] not in origins:
            raise ValueError(
                f"{self.api_key_env} is not known to be the key of {self.base_url}, so it is not "
                f"sent there: if it is, set {prefix}_BASE_URL to that address"
            )


def prefix_of(name: str) -> str:
    """Return what a shipped provider's variables start with, such as `OPENAI`."""
    if name.lower() not in SHIPPED:
        raise ValueError(unknown("provider", name, list(SHIPPED)))
    return SHIPPED[name.lower()][0]


def shipped_api(name: str) -> Api:
    return "anthropic" if name.lower() == "anthropic" else "openai"


def catalogue() -> list[Json]:
    """Describe each shipped provider as this machine has it set up. No key is included."""
    return [
        {
            "name": name,
            "base_url": _address(url)
            if (url := variable(f"{prefix}_BASE_URL") or address)
            else None,
            "api_key_env": f"{prefix}_API_KEY",
            "key_set": bool(variable(f"{prefix}_API_KEY")),
        }
        for name, (prefix, address) in SHIPPED.items()
    ]


def shipped_at(base_url: str) -> str | None:
    """Return the name of a shipped provider that has this address, preferring one with a key."""
    names = [name for name, (_, address) in SHIPPED.items() if address == base_url.rstrip("/")]
    return max(names, key=lambda name: bool(variable(f"{prefix_of(name)}_API_KEY")), default=None)
