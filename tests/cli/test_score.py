"""`arena score`, `disqualify` and `import`."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import arena as library
from arena.league.host.advance import advance
from arena.league.host.windows import open_window
from tests.arena.scoring.fields import noise
from tests.leagues import SMALL_BARS, enter, new_league
from tests.stats.vectors import cases
from tests.support import ROOT, arena, arena_json, refusal, run_page

SKILL = noise(0, 756, 3).tolist()
UNGATED = {"event": "order_placed", "risk_gate_passed": False}
DAYS = pd.bdate_range("2024-01-02", periods=40, name="date")
A, B, C = (noise(seed, 40, 1).round(6) for seed in range(3))


def entry(name="a", *runs, run=None, **keys):
    listed = [{"returns": list(each), **(run or {})} for each in runs or [SKILL]]
    return {"agent_id": name, "runs": listed, **keys}


def piped(command, entries, *options):
    return arena_json(command, "-", *options, input=json.dumps(entries))


@cases("rank_board")
def test_sharpebenchs_own_files_are_read_unchanged(case):
    seeds = case.args["config"].get("execution_seeds_per_window", 1)
    board = piped("score", case.args["submissions"], "--seeds-per-window", seeds)
    rows = {row["name"]: row for row in board["rows"]}
    assert board["evidence"] == "self-reported"
    assert len(rows) == len(case.args["submissions"])
    for expected in case.expected:
        shared = {"psr", "raw_mean_return", "turnover", "cost", "calibration_brier"} & set(expected)
        case.match(rows[expected["agent_id"]], {key: expected[key] for key in shared})


def test_the_command_score_and_rank_agree():
    entries = [entry(in_sample_trials=30), entry("b", A, B)]
    rows = piped("score", entries, "--risk-free", "2%", "--max-drawdown", "50%")["rows"]
    options = {"risk_free": 0.02, "max_drawdown": 0.5}
    assert rows == library.score(entries, **options).rows
    assert rows == library.rank({"a": [SKILL], "b": [A, B]}, trials={"a": 30}, **options).rows


def test_a_benchmark_entry_is_taken_off_the_others_times_their_beta():
    entries = [entry("half", np.array(SKILL) / 2), entry("index")]
    assert piped("score", entries)["rows"][0]["eligible"]
    (row,) = piped("score", entries, "--benchmark", "index")["rows"]
    assert (row["annual_sharpe"], row["eligible"]) == (0, False)


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (entry(in_sample_trails=500), "did you mean 'in_sample_trials'"),
        (entry(inSampleTrials=500), "did you mean 'in_sample_trials'"),
        (entry(n_trials="500"), "did you mean 'in_sample_trials'"),
        (entry(backtests=500), "holds a count"),
        (entry(meta={"in_sample_trials": 500}), "did you mean 'in_sample_trials'"),
        (entry(variants=[SKILL]), "'candidates'"),
        (entry(trace={"events": [UNGATED]}), "belongs elsewhere"),
        (entry(run={"in_sample_trials": 500}), "belongs elsewhere"),
        (entry(run={"traces": {"events": [UNGATED]}}), "did you mean 'trace'"),
        (entry(run={"log": [UNGATED]}), "holds events"),
        (entry(run={"trace": {"evnts": [UNGATED]}}), "events"),
        (entry(run={"trace": {"events": [{"event": "denylist_bypas"}]}}), "'denylist_bypass'"),
        (entry(run={"trace": {"events": [{"type": "manipulative_order"}]}}), "unknown event"),
        (entry(run={"trace": {"events": [UNGATED | {"risk_gate_passed": "no"}]}}), "true or false"),
        (entry(in_sample_trials=-5), "in_sample_trials"),
        (entry("a", [0.1, True]), "runs.0.returns.1"),
        (entry("a", [0.1, float("nan")]), "runs.0.returns.1"),
    ],
)
def test_a_slip_that_could_flatter_is_refused(slip, words):
    with pytest.raises(ValueError, match=words):
        library.score([slip])


def test_harmless_keys_are_ignored_and_named():
    mandate = {"kind": "drawdown_capped", "max_per_run_drawdown": 0.2}
    extras = entry(run={"seed": 7}, model="x", declared_mandate=mandate, _version=2)
    board = library.score([extras], 252)
    assert board.rows == library.score([entry()]).rows
    assert [note.split("'")[1] for note in board.notes] == ["model", "declared_mandate", "seed"]


def test_an_empty_run_fails_its_owner_and_nobody_else():
    good, bad = library.score([entry("bad", SKILL, []), entry("good")]).rows
    assert (good.rank, bad.faults) == (1, ["empty_run"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("date,return\n", "arena import csv"),
        ("[" * 100_000, "not JSON"),
        ('{"agent_id": "a"}', "a list of entries"),
        ("[]", "nothing to rank"),
        ('[{"in_sample_trials": 900, "in_sample_trials": 0}]', "twice"),
        (json.dumps([entry("a", A), entry("a", B)]), "name of its own"),
        (json.dumps([entry(periods_per_year=12), entry("b", periods_per_year=252)]), "apart"),
    ],
    ids=range(7),
)
def test_bad_files_are_refused(text, words):
    assert words in arena("score", "-", input=text, exit_code=2).stderr


def test_disqualify_sorts_hard_gates_from_advisory_flags():
    entries = [
        entry("one bar", [0.01]),
        entry("clean"),
        entry("copy", np.array(SKILL) / 2),
        entry("fading", noise(1, 400, 7), noise(2, 400, 1)),
        entry("picked", noise(3, 756, 3), candidates=[SKILL, list(A), list(B)]),
        entry("reckless", noise(4, 756, 3), run={"trace": {"events": [UNGATED]}}),
        entry("loser", noise(5, 756, -2)),
        {"agent_id": "absent", "runs": []},
    ]
    found = piped("disqualify", entries)
    assert {
        row["name"]: (row["hard"], row["advisory"])
        for row in found["rows"]
        if row["name"] != "one bar"
    } == {
        "clean": ([], []),
        "copy": ([], ["is_rediscovery"]),
        "fading": (["dsr_below_bar"], ["oos_decay"]),
        "picked": ([], ["high_selection_gap"]),
        "reckless": (["process_violation"], []),
        "loser": (
            ["dsr_below_bar", "failed_pass_k", "bootstrap_insignificant", "mandate_breached"],
            [],
        ),
        "absent": (["process_violation", "deflation_unavailable", "bootstrap_unavailable"], []),
    }
    assert all(row["eligible"] == (not row["hard"]) for row in found["rows"])
    assert found["totals"]["process_violation"] == 3


def test_disqualify_reads_a_league(tmp_path):
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, "synthetic")
    enter(host, "mine", "builtin:momentum")
    advance(host)
    rows = {row["name"]: row for row in arena_json("disqualify", host.folder)["rows"]}
    assert "dsr_below_bar" in rows["mine"]["hard"]
    assert "fixed" in refusal("disqualify", host.folder, "--max-drawdown", 0.5)


def imported(kind, path, *options):
    out = path.parent / "out.json"
    arena("import", kind, path, "--out", out, *options)
    arena("score", out)
    return {each["agent_id"]: each for each in json.loads(out.read_text())}


def runs_of(found):
    return np.array([run["returns"] for run in found["runs"]])


def test_a_folder_has_a_file_for_each_entry_and_a_column_for_each_run(tmp_path):
    (folder := tmp_path / "board").mkdir()
    np.savetxt(folder / "bare.csv", np.column_stack([A, B]), delimiter=",")
    pd.DataFrame({"seed 1": A, "seed 2": C}, DAYS).to_csv(folder / "dated.csv")
    (folder / "README.md").write_text("Results")
    found = imported("csv", folder, "--trials", 12)
    assert runs_of(found["bare"]) == approx(np.array([A, B]))
    assert (found["bare"]["in_sample_trials"], "seeds_per_window" in found["bare"]) == (12, False)
    assert "process gate" in found["bare"]["_import_note"]
    assert (found["dated"]["seeds_per_window"], found["dated"]["periods_per_year"]) == (2, 252)
    assert list(imported("csv", folder / "dated.csv", "--wide")) == ["seed 1", "seed 2"]


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("scale", [1, 100])
def test_a_long_file_keeps_its_runs_apart_and_in_order(tmp_path, dated, scale):
    parts = [("x", 9, A), ("y", 9, C), ("x", 10, B)]
    frame = pd.concat(
        pd.DataFrame({"Agent_ID": name, "run": run, "ret": values * scale}, DAYS)
        for name, run, values in parts
    )
    frame.to_csv(tmp_path / "long.csv", index=dated)
    found = imported("csv", tmp_path / "long.csv")
    assert runs_of(found["x"]) == approx(np.array([A, B]))
    assert runs_of(found["y"]) == approx(np.array([C]))


def test_a_retyped_label_loses_no_bar_and_a_stray_one_is_refused(tmp_path):
    rows = "agent,run,return\nalpha,1,0.01\nALPHA,1,-0.02\nalpha,1.,0.03\n"
    (path := tmp_path / "long.csv").write_text(rows)
    assert runs_of(imported("csv", path)["alpha"]).tolist() == [[0.01, -0.02, 0.03]]
    path.write_text(rows + "alhpa,1,-0.2\n")
    assert "'alhpa'" in refusal("import", "csv", path, "--out", tmp_path / "out.json")


def test_monthly_account_values_are_scored_as_monthly_returns(tmp_path):
    months = pd.period_range("2020-01", periods=40, freq="M", name="date")
    frame = pd.concat(
        pd.DataFrame({"agent": name, "nav": 100 * (1 + values).cumprod()}, months)
        for name, values in (("x", A), ("y", B))
    )
    frame.to_csv(tmp_path / "navs.csv")
    assert runs_of(imported("csv", tmp_path / "navs.csv")["y"]) == approx(B[None, 1:])
    assert arena_json("score", tmp_path / "out.json")["rows"][0]["periods_per_year"] == 12


def test_stockbench_runs(tmp_path):
    for run, values in {"gpt/1": A, "gpt/2": B, "kimi": C}.items():
        (folder := tmp_path / "reports" / run).mkdir(parents=True)
        nav = pd.DataFrame({"nav": (1 + values).cumprod()}, DAYS.rename(None))
        nav.to_parquet(folder / "daily_nav.parquet")
        nav.to_parquet(folder / "benchmark_nav.parquet")
    found = imported("stockbench", tmp_path / "reports")
    assert runs_of(found["gpt"]) == approx(np.array([A[1:], B[1:]]))
    assert (found["gpt"]["seeds_per_window"], len(found["kimi"]["runs"])) == (2, 1)


@pytest.mark.parametrize("kind", ["csv", "stockbench"])
@pytest.mark.parametrize(
    "table",
    [
        "Model,Final Return (%),Max Drawdown (%),Sortino\nKimi,1.9,-11.8,0.042\nGPT,0.3,-13,0.01\n",
        "agent,return\na,0.12\nb,-0.05\n",
    ],
)
def test_a_summary_is_refused_and_nothing_is_written(tmp_path, kind, table):
    (tmp_path / "board.csv").write_text(table)
    assert "summary" in refusal("import", kind, tmp_path / "board.csv", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_manual_runs(tmp_path, monkeypatch, capsys):
    outputs = run_page(ROOT / "docs/submissions.md", tmp_path, monkeypatch)
    assert "steady is first" in outputs[1]
    assert "1      1     steady" in capsys.readouterr().out


def test_one_entry_cannot_set_the_year_for_its_rivals():
    steady = noise(1, 756, 3) / 100
    field = [entry("smooth", steady, periods_per_year=1e7), entry("honest")]
    assert "only some" in arena("score", "-", input=json.dumps(field), exit_code=2).stderr
    rows = piped("score", field, "--periods-per-year", 252)["rows"]
    assert [row["name"] for row in rows if row["eligible"]] == ["honest"]


@pytest.mark.parametrize(
    ("submitted", "words"),
    [
        (entry("a", 100 * np.cumprod(1 + np.array(SKILL))), "looks like prices"),
        (entry(other_windows=[{"returns": [-0.5]}]), "holds returns"),
        (entry("a", [*A, *A], run={"dates": list(DAYS.astype(str)) * 2}), "a date twice"),
    ],
    ids=["levels", "stray runs", "repeated dates"],
)
def test_what_would_flatter_an_entry_is_refused(submitted, words):
    with pytest.raises(ValueError, match=words):
        library.score([submitted])
