import pyarrow as pa
import pytest

from arena.contest.track import Conditions, Setting
from arena.entries import Entry
from arena.research.exporting import public_tasks
from arena.scoring.field import Competitor, Field
from arena.sim.book.summary import summarise
from arena.tracks.book import TRACK
from arena.tracks.book.catalog import generate_task, reference_file
from arena.tracks.book.contest import backtest, evaluate
from arena.tracks.book.rules import BookRules
from arena.tracks.book.tasks import from_table
from arena.tracks.book.track import dataset_of
from tests.sim.book.days import VECTORS, strategy
from tests.support import arena, arena_json, need

RULES = BookRules(ticks=200, training_days=1)
TEMPLATE = Entry("builtin", "template")


@pytest.fixture(scope="module")
def tasks():
    return [generate_task(name, b"seed", RULES) for name in ("steady", "conversions")]


@pytest.fixture(scope="module")
def material(tasks):
    return TRACK.prepare(Setting(dataset_of(tasks, "two", True).table, RULES, b""))


def run(entry, material):
    return TRACK.run("name", entry, material, Conditions(trusted=True))


def test_a_folder_plays_each_task_with_its_own_file(tasks):
    entry = Entry("code", files={"conversions.py": reference_file("conversions").read_bytes()})
    row = evaluate({"mine": entry}, tasks, RULES, trusted=True).rows[1]
    assert (row["tasks"], row["score"]) == ({"steady": 0, "conversions": 80}, 40)


def test_research_needs_only_the_public_part(tasks, tmp_path):
    public = from_table(dataset_of(tasks, "two", True).training)[0]
    assert not any("held-out" in name or "day_1" in name for name in public.files)
    entry = Entry.load(strategy(tmp_path, "print('hello'); return {}"))
    (session,) = backtest(entry, public, RULES, trusted=True)
    assert (summarise(session)["day"], session.printed[0]) == (0, "hello\n")


@pytest.mark.parametrize(
    ("body", "failure"),
    [
        ("(", "crashed"),
        ("import os; os._exit(3)", "crashed"),
        ("__import__('time').sleep(9)", "timed_out"),
    ],
)
def test_a_failure_is_recorded(material, tmp_path, body, failure):
    rules = BookRules.parse({"limits": {"decision_seconds": 0.2}}, "rules")
    done = run(Entry.load(strategy(tmp_path, body)), type(material)(material.exams, rules))
    assert (done.trajectory, done.failure) == (None, failure)


def test_orders_are_limited_over_all_tasks_together(material, monkeypatch):
    rows = len(run(TEMPLATE, material).trajectory)
    monkeypatch.setattr("arena.tracks.book.track.MAX_ROWS", rows - 1)
    assert run(TEMPLATE, material).failure == "too_much_output"


def test_lost_ticks_and_invalid_orders_replay(material, tmp_path):
    body = """
        __import__("os").write(1, b"noise")
        assert state.timestamp
        return {"NONE": [Order("NONE", 1, 2)]}, 3, ""
    """
    done = run(Entry.load(strategy(tmp_path, body)), material)
    (outcome,) = TRACK.replay([done.trajectory], material)
    field = Field([Competitor("a", "entrant", ("w",), {"w": outcome})], "sealed", 1)
    facts = TRACK.score(field, RULES).rows[0]["results"]["steady"]
    assert (facts["lost_ticks"], facts["units"]["rejected"]) == (1, 2 * 199)
    assert "AssertionError" in done.log


@pytest.mark.parametrize(
    ("column", "value"),
    [("task", "other"), ("timestamp", 50), ("action", "gift"), ("symbol", "X"), ("price", -1)],
)
def test_a_malformed_trajectory_is_refused(material, column, value):
    rows = run(TEMPLATE, material).trajectory[:1]
    changed = rows.set_column(rows.column_names.index(column), column, pa.array([value]))
    with pytest.raises(ValueError, match="trajectory"):
        TRACK.replay([changed], material)


def test_standings_average_windows_and_a_skipped_one_earns_zero(material):
    (outcome,) = TRACK.replay([run(Entry("builtin", "reference"), material).trajectory], material)
    both = Competitor("both", "entrant", ("1", "2"), {"1": outcome, "2": outcome})
    one = Competitor("absent", "entrant", ("1", "2"), {"2": outcome})
    failed = Competitor("failed", "entrant", ("2",), {}, ("crashed",))
    rows = TRACK.score(Field([failed, one, both], "sealed", 3, pooled=True), RULES).rows
    assert [(row["rank"], row["score"]) for row in rows] == [(1, 80), (2, 40), (None, 0)]
    assert TRACK.explain(rows[2]) == ["It crashed."]


def test_only_the_built_in_reference_of_a_generated_task_is_public():
    assert TRACK.house_is_public(RULES, "generated")
    assert not TRACK.house_is_public(RULES, "fetched")


def test_a_day_that_was_shown_is_not_sealed(tasks):
    data = dataset_of(tasks, "two", True)
    assert TRACK.overlaps(data.table, data.table, RULES)
    assert not TRACK.overlaps(data.table, data.training, RULES)


SIGNED = """
from arena.core import tables
from arena.sim.book.files import day_files
from arena.sim.book.markets import MARKETS, generate
from arena.sim.book.session import play_file
from arena.tracks.book import scoring, strategies
from arena.scoring.field import Competitor, Field
from blake3 import blake3

days = {market: generate(market, b"seed", 1, 200) for market in MARKETS}
day = days["conversions"]
ours, theirs = (
    play_file(strategies.SHIPPED / name, day, call_seconds=1e9).result.equity
    for name in ("template.py", "references/conversions.py")
)
outcome = scoring.to_outcome([scoring.Played("task", day.timestamps, ours, theirs, {})])
field = Field([Competitor("a", "entrant", ("w",), {"w": outcome})], "sealed", 1)
print(blake3(repr([day_files(day) for day in days.values()]).encode()).hexdigest())
print(tables.digest(outcome), scoring.score_field(field))
"""


def test_the_same_bits_on_an_older_processor(capsys, on_older_cpu):
    exec(SIGNED, {})
    assert on_older_cpu("-c", SIGNED) == capsys.readouterr().out


def test_a_league_withholds_the_day_and_never_shows_the_hosts_reference(tmp_path):
    need("bwrap")
    league, rules, secret = tmp_path / "league", tmp_path / "rules.toml", tmp_path / "winner.py"
    secret.write_text(reference_file("steady").read_text() + "# a trade secret")
    lines = ['track = "book"', 'reveal = "retire"', "ticks = 200", f"reference = '{secret}'"]
    rules.write_text("\n".join(lines))
    arena("init", league, "--rules", rules)
    arena("open", league, "--data", "steady")
    secret.unlink()
    arena("commit", league, VECTORS / "maker.py", "--name", "maker")
    arena("advance", league)

    board = arena_json("board", league)
    assert board["evidence"] == "sealed"
    ties = {row["name"]: row["provenance"] for row in board["rows"]}
    assert ties == {"maker": "host-asserted", "reference": "host-asserted"}
    assert not any("results" in row for row in board["rows"])
    assert arena_json("verify", league)["replayed"] == 0
    arena("book", "export", league, tmp_path / "before")
    assert not (tmp_path / "before/steady/held-out").exists()

    arena("retire", league)
    assert arena_json("verify", league, "--rerun")["replayed"] == 2
    assert all("results" in row for row in arena_json("board", league)["rows"])
    files = public_tasks(league)[0].files
    assert "held-out/reference.parquet" in files
    assert not any(b"trade secret" in content for content in files.values())
