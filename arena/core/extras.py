"""Optional dependencies."""

from importlib.util import find_spec


def require(module: str, extra: str) -> None:
    """Raise ValueError with the install command, unless `module` can be imported."""
    if find_spec(module) is None:
        raise ValueError(f"this needs the extra [{extra}]: run `pip install {_packages(extra)}`")


def _packages(extras: str) -> str:
    """Name what the extras hold, which installs however arena was: from a clone, URL or wheel."""
    from importlib.metadata import requires

    markers = [f'extra == "{extra}"' for extra in extras.split(",")]
    lines = (line for line in requires("arena-ledger") or () if any(m in line for m in markers))
    return " ".join(f'"{line.partition(";")[0]}"' for line in lines)
