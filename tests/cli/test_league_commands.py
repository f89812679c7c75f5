import csv
import io
import json
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from arena.sql import VIEWS
from tests.attestors import listening
from tests.leagues import files_of, write_prices
from tests.support import arena, arena_json, need, refusal

RULES = "seeds = 2\nwarmup = 25\n[limits]\ndecision_seconds = 1\n"
ENTRIES = {
    "steady": "def decide(obs):\n    print('my secret')\n    return {'A': 0.5}\n",
    "crashes": "def decide(obs):\n    raise KeyError('my secret')\n",
    "loops": "def decide(obs):\n    while True: pass\n",
    "floods": "def decide(obs):\n    while True: print('x' * 100_000)\n",
    "nan": "def decide(obs):\n    return {'A': float('nan')}\n",
}


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A folder with a home, and a league whose one window was run in the sandbox."""
    need("bwrap")
    folder = tmp_path_factory.mktemp("played")
    (folder / "rules.toml").write_text(RULES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_HOME", str(folder / "home"))
        patch.chdir(folder)
        arena("init", "league", "--rules", "rules.toml")
        arena("open", "league", "--data", write_prices(folder / "prices.csv", days=90), "--sealed")
        for name, source in ENTRIES.items():
            (folder / f"{name}.py").write_text(source)
            receipt = arena("commit", "league", f"{name}.py", "--name", name, "--json").stdout
        (folder / "receipt.json").write_text(receipt)
        arena("advance", "league")
    return folder


@pytest.fixture
def league(played):
    return played / "league"


def test_each_bad_entry_fails_alone_and_stays_on_the_board(league):
    shown = arena_json("board", league)
    rows = {row["name"]: row for row in shown["rows"]}
    assert shown["evidence"] == "sealed"
    assert [name for name in ENTRIES if "process" in rows[name]["failed_gates"]] == [*ENTRIES][1:]
    assert "no skill is certified, which takes at least 91 bars" in shown["headline"]
    unjudged = set(shown["unjudged_gates"])
    assert all(row["reasons"] for row in rows.values() if set(row["failed_gates"]) - unjudged)
    assert rows["steady"]["trials"] == 10
    assert not any(b"my secret" in content for content in files_of(league).values())


def test_only_an_entrys_owner_reads_its_log(played, league, monkeypatch, tmp_path):
    assert "only the host" in refusal("log", league, "--entry", "crashes")
    home = shutil.copytree(played / "home", tmp_path / "home")
    monkeypatch.setenv("ARENA_HOME", str(home))
    assert "KeyError: 'my secret'" in arena("log", league, "--entry", "crashes").output
    key = (home / "keys" / "entrant.key").rename(tmp_path / "kept.key")
    assert "my secret" in arena("log", league, "--entry", "crashes", "--key", key).output
    assert "only the key that committed crashes" in refusal("log", league, "--entry", "crashes")


def test_a_stranger_verifies_a_copy_and_writes_nothing(played, league, tmp_path, arena_home):
    copy = shutil.copytree(league, tmp_path / "copy")
    before, key = files_of(copy), arena_json("status", copy)["key"]
    pins = ["--key", key, "--since", played / "receipt.json", "--data", played / "prices.csv"]
    report = arena_json("verify", copy, *pins)
    assert (report["ok"], report["replayed"], report["compared_prices"]) == (True, 15, 180)
    assert files_of(copy) == before and not files_of(arena_home)


def test_an_older_processor_replays_to_the_same_bytes(league, on_older_cpu):
    report = json.loads(on_older_cpu("-m", "arena.cli", "verify", league, "--json"))
    assert (report["ok"], report["replayed"]) == (True, 15)


def test_another_key_or_other_prices_fail_the_verification(league, tmp_path):
    other = arena_json("init", tmp_path / "other")["key"]
    assert "never signed by" in arena("verify", league, "--key", other, exit_code=1).output
    mine = write_prices(tmp_path / "mine.csv", days=90, seed=1)
    assert "the host's close of A at" in arena("verify", league, "--data", mine, exit_code=1).output


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_has_rows_and_also_works_on_an_empty_league(league, view, tmp_path):
    assert arena_json("sql", league, f"SELECT * FROM {view} LIMIT 1")
    arena("init", tmp_path / "empty")
    counted = arena_json("sql", tmp_path / "empty", f"SELECT count(*) AS n FROM {view}")
    assert counted == [{"n": int(view == "events")}]


def test_sql_gives_sums_as_numbers_and_loses_no_column_to_a_namesake(league):
    query = "SELECT sum(trials) AS n, 0.3 AS n, 'x' AS n_1, sum(2 ** 100)::HUGEINT AS vast"
    (row,) = arena_json("sql", league, f"{query} FROM commitments")
    assert row == {"n": 5, "n_2": 0.3, "n_1": "x", "vast": 5 * 2.0**100}


def test_sql_agrees_with_the_board(league):
    query = """SELECT product(1 + mean) - 1 AS total FROM
        (SELECT avg(return) AS mean FROM returns WHERE name = 'steady' GROUP BY time)"""
    row = next(row for row in arena_json("board", league)["rows"] if row["name"] == "steady")
    assert arena_json("sql", league, query)[0]["total"] == pytest.approx(row["raw_return"])


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT 1) TO '{league}/ledger/000000000000.parquet'",
        "ATTACH '{league}/new.db'",
        "SET enable_external_access = true",
        "DELETE FROM events",
        "SELECT * FROM read_text('{league}/../rules.toml')",
    ],
)
def test_sql_cannot_change_the_league_or_reach_a_file(league, query):
    before = files_of(league)
    refusal("sql", league, query.format(league=league))
    assert files_of(league) == before


def test_text_stays_text_in_csv_and_in_a_terminal(league):
    query = "SELECT '=1+1' AS a, -1 AS b, chr(27) || '[2J' AS c"
    rows = list(csv.reader(io.StringIO(arena("sql", league, query, "--csv").stdout)))
    assert rows[1] == ["'=1+1", "-1", r"\x1b[2J"]
    assert r"\x1b[2J" in arena("sql", league, query).stdout


def test_a_published_league_is_read_from_its_url(league):
    query = "SELECT count(*) FROM returns"
    with listening(partial(SimpleHTTPRequestHandler, directory=league)) as url:
        assert arena_json("log", url) == arena_json("log", league)
        assert arena_json("sql", url, query) == arena_json("sql", league, query)


def test_the_log_can_be_narrowed(league):
    events = arena_json("log", league, "--type", "entry_committed", "--last", 2)
    assert [event["payload"]["name"] for event in events] == ["floods", "nan"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("init {0}", "already holds a league"),
        ("init {0}2 --template nope", "unknown template 'nope'"),
        ("open {0} --data missing.csv", "no file or bundled dataset 'missing.csv'"),
        ("open {0} --deadline 2001-01-01", "has passed"),
        ("open {0} --deadline tomorrow", "is not a time"),
        ("open {0} --window W1", "already a window W1"),
        ("open {0} --window ../up", "cannot be a name"),
        ("open {0} --sealed", "give --data too"),
        ("commit {0} builtin:momentum --name a --window w9", "unknown window 'w9'"),
        ("commit {0} builtin:momentun --name a", "did you mean 'momentum'"),
        ("commit {0} missing.py --name a", "no entry at missing.py"),
        ("commit {0} builtin:momentum --name <b>", "cannot be a name"),
        ("reveal {0} --name nobody", "has no commitment"),
        ("advance {0} --window w9", "unknown window 'w9'"),
        ("advance {0} --trust nobody", "unknown entry 'nobody'"),
        ("advance {0} --data missing.csv", "missing.csv"),
        ("board {0}", "no window has a board yet"),
        ("retire {0}", "no window is scored and withheld"),
        ("status {0}/nowhere", "is not a league"),
        ("verify {0}/nowhere", "is not a league"),
        ("verify {0} --since missing.json", "missing.json: No such file"),
        ("sql {0} nonsense", "Error"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, words, message):
    folder = tmp_path / "league"
    arena("init", folder)
    arena("open", folder)
    before = files_of(folder)
    result = arena(*words.format(folder).split(), "--json", exit_code=2)
    assert message in result.stderr and message in json.loads(result.stdout)["error"]
    assert files_of(folder) == before


def test_without_a_sandbox_code_is_refused_unless_it_is_trusted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "steady.py").write_text(ENTRIES["steady"])
    arena("init", "league")
    arena("open", "league", "--data", write_prices(tmp_path / "prices.csv"))
    arena("commit", "league", "steady.py", "--name", "ada")
    monkeypatch.setenv("PATH", "")
    before = files_of("league")
    assert "bubblewrap" in refusal("advance", "league")
    assert files_of("league") == before
    assert "ada (trusted)" in arena("advance", "league", "--trust", "ada").output


@pytest.mark.parametrize("data", ["stocks", "copy"])
def test_shipped_data_is_never_sealed(tmp_path, data):
    from arena.datasets.loading import load_dataset

    if data == "copy":
        market = load_dataset("stocks").market
        rows = [
            f"{t!s:.10},{3 * c:.5f}" for t, c in zip(market.times, market.close[:, 4], strict=True)
        ]
        (data := tmp_path / "mine.csv").write_text("\n".join(["date,X", *rows[900:1400]]))
    arena("init", tmp_path / "league")
    opened = arena_json("open", tmp_path / "league", "--data", data, "--sealed")
    assert opened["evidence"] == "backtest"
    assert "which ships with arena" in opened["notes"][-1]


def test_the_demo_certifies_skill_and_neither_luck_nor_rule_breaking(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no sandbox
    demo = arena_json("demo", tmp_path / "demo")
    planted, real = ({row["name"]: row for row in board["rows"]} for board in demo["boards"])
    assert [board["evidence"] for board in demo["boards"]] == ["sealed", "backtest"]
    assert planted["steady"]["eligible"] and planted["rule-breaker"]["failed_gates"] == ["process"]
    assert planted["gambler"]["raw_return"] > planted["steady"]["raw_return"]
    assert not planted["gambler"]["eligible"] and "steady" in real
    assert demo["verify"]["ok"] and not demo["tampered"]["ok"]


def test_data_that_no_window_takes_is_never_passed_over_in_silence(tmp_path):
    folder, prices = tmp_path / "league", write_prices(tmp_path / "prices.csv")
    arena("init", folder)
    assert "open one first" in refusal("advance", folder, "--data", prices)
    arena("open", folder)
    assert "advance without --data to close it" in refusal("advance", folder, "--data", prices)
    arena("cancel", folder, "w1", "--reason", "No data")
    assert "was not used" in arena("advance", folder, "--data", prices).stderr


def test_a_verifiers_own_prices_take_the_reading_options(played, league, tmp_path):
    rows = [line.split(",") for line in (played / "prices.csv").read_text().splitlines()[1:]]
    early = [f"{day[8:]}/{day[5:7]}/{day[:4]},{name},{close}" for day, name, close in rows[6:16]]
    (mine := tmp_path / "mine.csv").write_text("\n".join(["date,symbol,close", *early]))
    report = arena_json("verify", league, "--data", mine, "--date-order", "dmy")
    assert report["compared_prices"] == 10


def test_an_origin_is_an_address_without_its_scheme(tmp_path):
    assert "--origin example.org/cup " in arena("init", tmp_path / "cup").stdout
    named = arena_json("init", tmp_path / "named", "--origin", "https://example.org/cup/")
    assert named["key"].startswith("example.org/cup+")


def test_rules_are_read_as_powershell_saves_them(tmp_path):
    (rules := tmp_path / "rules.toml").write_text(
        'title = "Coupe d\'été"\n', "utf-16", newline="\r\n"
    )
    arena("init", tmp_path / "cup", "--rules", rules)
    assert arena_json("status", tmp_path / "cup")["title"] == "Coupe d'été"


@pytest.mark.parametrize("text", ["", "# The rules of the spring term\n"])
def test_a_file_with_no_rules_starts_no_league(tmp_path, text):
    (rules := tmp_path / "rules.toml").write_text(text)
    assert "states no rules" in refusal("init", tmp_path / "league", "--rules", rules)
    assert not (tmp_path / "league").exists()
