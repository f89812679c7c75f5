"""One entry's decisions in a file, from which anyone with the data gets the same score.

The file is the trajectory as Parquet. Its metadata has one more key, `arena.capture`, for a
`Claim` as JSON. Nothing is signed: it shows that a score follows from the decisions, not who made
them or when.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pyarrow as pa
from pydantic import Field

from arena.api.backtest import Backtest, Entrants
from arena.contest.boards import Board
from arena.contest.methods import NEWEST_METHOD
from arena.core import tables
from arena.core.dataset import Origin
from arena.core.models import Json, Model
from arena.core.user_files import Source, check_output
from arena.datasets.loading import bundled
from arena.ledger.files import write_file
from arena.sim.reading import DEFAULTS, ReadOptions
from arena.tracks.bars.track import GENERATED, BarsTrack
from arena.tracks.bars.trajectory import MalformedTrajectoryError

KEY = b"arena.capture"


class Claim(Model):
    """What a captured trajectory was run on, and what came of it."""

    format: Literal[1] = 1
    method: int = Field(1, ge=1, le=NEWEST_METHOD)
    name: str
    data: str
    origin: Origin
    rules: Json
    seed: int
    trials: int = Field(ge=1)
    data_digest: str
    trajectory_digest: str
    outcome_digest: str
    row: Json


def destination(entrants: Entrants, path: Path | None, inputs: Iterable[Source | None]) -> Path:
    """Return where the one entrant's capture goes. It replaces at most an earlier capture."""
    if len(entrants.names) != 1:
        raise ValueError("name exactly one entry: a file, a folder, --cmd or --http")
    path = path or Path(entrants.names[0].replace("/", "-") + ".trajectory.parquet")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent}: make it, or choose another --out")
    check_output(path, inputs)
    if path.exists():
        try:
            _read(path)
        except ValueError:
            raise ValueError(f"{path} exists and is no capture: choose another --out") from None
    return path


def save(path: Path, backtest: Backtest, board: Board) -> Claim:
    """Write the trajectory of the one entrant. A file is replaced whole, or not at all."""
    (name,) = (row["name"] for row in board.rows if row["role"] == "entrant")
    trajectory = board.runs[name].trajectory
    if trajectory is None:
        raise ValueError(f"{name} failed, so there is nothing to capture: mend it first")
    claim = _claim(backtest, board, name)
    labelled = trajectory.replace_schema_metadata({KEY: claim.model_dump_json()})
    write_file(path, tables.to_parquet(labelled))
    return claim


def verify(
    path: Path, data: str | None = None, options: ReadOptions = DEFAULTS
) -> tuple[Claim, str | None]:
    """Replay a captured file, and return its claim and what is wrong with it, if anything.

    `data` is needed unless it was bundled or generated.
    """
    claim, trajectory = _read(path)
    # A claim is a stranger's text, so it may name shipped data but never a file to be read.
    if data is None and claim.data not in (*GENERATED, *(info.name for info in bundled())):
        raise ValueError(f"it was captured on the file {claim.data}: give your copy with --data")
    track = BarsTrack(claim.method)
    rules = track.read_rules(claim.rules, str(path))
    backtest = Backtest.on(data or claim.data, rules, claim.seed, claim.trials, options, track)
    return claim, _problem(claim, trajectory, backtest)


def _problem(claim: Claim, trajectory: pa.Table, backtest: Backtest) -> str | None:
    if tables.digest(backtest.dataset.table) != claim.data_digest:
        return "the data is not what the trajectory was captured on"
    if tables.digest(trajectory) != claim.trajectory_digest:
        return "the decisions are not those that were captured"
    try:
        board = backtest.score(claim.name, trajectory)
    except MalformedTrajectoryError as error:
        return str(error)
    replayed = _claim(backtest, board, claim.name)
    if replayed.outcome_digest != claim.outcome_digest:
        return "the decisions give other returns than those claimed"
    for key in sorted({*claim.row, *replayed.row}):
        if (claimed := claim.row.get(key)) != (found := replayed.row.get(key)):
            return f"it claims {key} = {claimed!r}, but the replay gives {found!r}"
    return None


def _claim(backtest: Backtest, board: Board, name: str) -> Claim:
    assert board.field
    (competitor,) = (each for each in board.field.competitors if each.name == name)
    (outcome,) = competitor.outcomes.values()
    # The board's own rows also have diagnostics, which may change between releases.
    (row,) = (
        row for row in board.track.score(board.field, board.rules).rows if row["name"] == name
    )
    return Claim(
        method=backtest.track.method,
        name=name,
        data=backtest.dataset.name,
        origin=backtest.dataset.origin,
        rules=backtest.track.write_rules(backtest.rules),
        seed=backtest.seed,
        trials=backtest.trials,
        data_digest=tables.digest(backtest.dataset.table),
        trajectory_digest=tables.digest(board.runs[name].trajectory),
        outcome_digest=tables.digest(outcome),
        row=row,
    )


def _read(path: Path) -> tuple[Claim, pa.Table]:
    try:
        table = tables.from_parquet(path.read_bytes())
        stated = json.loads((table.schema.metadata or {})[KEY])
    except (ValueError, KeyError, RecursionError):
        raise ValueError(
            f"{path} is not a captured trajectory: write one with `arena capture`"
        ) from None
    return Claim.parse(stated, str(path)), table.replace_schema_metadata(None)
