"""The features and news of a window whose prices are still to come."""

from collections.abc import Sequence

from arena.core import tables
from arena.core.dataset import Supplement
from arena.league.host.host import Batch, Host
from arena.league.protocol.state import Window
from arena.sim.panel.timeline import updated


def keep_supplement(batch: Batch, seed_commitment: str, supplement: Supplement) -> None:
    """Keep what an opening was given, in secret, for any delivery that brings none."""
    for name, table in supplement.tables.items():
        batch.secrets[_secret(seed_commitment, name)] = tables.to_parquet(table)
    if supplement.fetched:
        batch.secrets[_secret(seed_commitment, "fetched")] = b"yes"


def with_kept(host: Host, window: Window, given: Supplement) -> Supplement:
    """Add what the window's opening kept. Where both speak of one time, the newer is believed."""
    commitment, found = window.terms.seed_commitment, dict(given.tables)
    names: Sequence[str] = () if window.final else window.track.tables
    for name in names:
        if content := host.vault.get(_secret(commitment, name)):
            kept = tables.from_parquet(content)
            found[name] = updated(kept, found[name]) if name in found else kept
    fetched = given.fetched or bool(host.vault.get(_secret(commitment, "fetched")))
    return Supplement(found, given.notes, fetched)


def _secret(seed_commitment: str, name: str) -> str:
    return f"supplement/{seed_commitment}/{name}"
