"""Talking to other machines."""


def is_url(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))
