"""Where the features and news come from, in a window whose prices are still to come."""

import json
from dataclasses import asdict
from pathlib import Path

from arena.agents.sandbox.view import check_hidden
from arena.core import tables
from arena.core.dataset import Supplement
from arena.core.user_files import saved_files
from arena.league.host.host import Batch, Host
from arena.league.protocol.window import Window
from arena.ledger.files import write_file
from arena.sim.panel.timeline import FEATURES, NEWS, TABLES, updated


def follow(host: Host, batch: Batch, seed_commitment: str, supplement: Supplement) -> None:
    """Note in secret the files that an opening was given, to read them again with each delivery."""
    files = {name: list(paths) for name, paths in supplement.files.items()}
    for name in supplement.tables.keys() - files.keys():  # a data frame
        path = host.vault.folder / f"{name}-{seed_commitment[:16]}.parquet"
        write_file(path, tables.to_parquet(supplement.tables[name]), 0o600)
        files[name] = [str(path)]
    options = asdict(supplement.options) if supplement.options else {}
    batch.secrets[f"supplement/{seed_commitment}"] = json.dumps([files, options]).encode()


def is_supplement(path: Path) -> bool:
    """Say whether a file in a source's folder holds features or news, and so no prices."""
    return path.name.lower().startswith(TABLES)


def arriving(host: Host, window: Window, given: Supplement, folder: Path | None) -> Supplement:
    """Add what the opening's files and the source's folder hold. What is given prevails."""
    if not window.is_amendable:
        return given
    noted = host.vault.get(f"supplement/{window.terms.seed_commitment}")
    files, options = json.loads(noted or "[{}, {}]")
    beside = saved_files(folder.resolve()) if folder else []
    sources = {}
    for name in window.track.tables:
        found = [path for path in beside if path.name.lower().startswith(name)]
        followed = [Path(each) for each in files.get(name, ())]
        if (lost := [path for path in followed if not path.exists()]) and name not in given.tables:
            raise ValueError(f"the {name} in {lost[0]} are gone: put them back, or give --{name}")
        sources[name] = [path for path in dict.fromkeys([*followed, *found]) if path not in lost]
    if not any(sources.values()):
        return given
    from arena.datasets.loading import load_supplement
    from arena.sim.reading import ReadOptions

    for path in filter(is_supplement, beside):
        check_hidden(path)
    read = load_supplement(sources.get(FEATURES, ()), sources.get(NEWS, ()), ReadOptions(**options))
    named = {**read.tables, **given.tables}
    for name in read.tables.keys() & given.tables.keys():
        named[name] = updated(read.tables[name], given.tables[name])
    return Supplement(named, given.notes, read.fetched or given.fetched)
