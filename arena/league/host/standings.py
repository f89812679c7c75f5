"""Signing the standings, whenever the boards that they pool have changed."""

from arena.core import tables
from arena.league.host.host import Host
from arena.league.protocol import events as ev
from arena.league.protocol import judging
from arena.league.protocol.standings import Pool, pools


def sign_standings(host: Host) -> None:
    """Sign whichever are due. It is safe to repeat."""
    while pool := next((pool for pool in pools(host.refresh()) if pool.due), None):
        # Scored before the lock is taken, so that commitments do not wait.
        results = judging.results_table(pool.score(pool.field(host.outcomes)))
        with host.writing() as batch:
            if _is_still_due(pool, pools(batch.state)):
                blob = batch.publish(tables.to_parquet(results), "parquet")
                batch.add(pool.event(ev.Artifact(digest=tables.digest(results), blob=blob)))


def _is_still_due(pool: Pool, present: list[Pool]) -> bool:
    return any(each.due and each.boards == pool.boards for each in present)
