"""`arena portfolio`, as a user runs it."""

import json
import re
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import pytest

from arena.sim.market import Market
from arena.sim.panel.multiasset import CLASSES
from arena.tracks.portfolio.plan import plan
from arena.tracks.portfolio.sweep import sweep
from arena.web.charts import Chart
from tests.arena.tracks.portfolio.support import MARKET, SMALL, config, diligent, write_prices
from tests.browser import browse, overflows
from tests.model_server import completion, failure
from tests.support import ROOT, arena, arena_json, need, refusal, run_page

RUN = Path("results/portfolio_run1")
VAST = {"input": 1e308, "output": 1}


def rows(*arguments):
    return {row["name"]: row for row in arena_json(*arguments)["rows"]}


def test_the_manual(tmp_path, monkeypatch):
    need("bwrap")
    outputs = run_page(ROOT / "docs" / "portfolio.md", tmp_path, monkeypatch)
    assert "synthetic" in outputs[0] and "2022 crypto  normal" in outputs[0]
    default = json.loads((RUN / "summary.json").read_text())["rows"]
    assert len({(row["name"], row["profile"], row["period"]) for row in default}) == 6 * 3 * 4
    limits = {"conservative": 0.1, "balanced": 0.2, "aggressive": 0.35}
    for row in default:
        assert row["passed"] == (0 < row["max_drawdown"] <= limits[row["profile"]])
        assert row["passed"] != ("mandate" in row["failed_gates"])
    assert {row["passed"] for row in default} == {True, False}
    assert "did not finish" not in "".join(outputs)
    assert "Verified" in outputs[-3]


def test_a_model_can_earn_full_marks_from_the_prompts_alone(server):
    row = rows(*config(models=[{"provider": "local", "model": "good"}]))["local/good"]
    assert min(row[stage] for stage in ("interpret", "signal", "execute", "monitor")) > 0.995
    assert (row["stages"], len(server.requests)) == (5, 10)
    assert server.requests[0].body["max_tokens"] == 8192
    traded = f"SELECT max(target) FROM '{RUN}/trades.parquet'"
    nav = f"SELECT last(nav ORDER BY time) FROM '{RUN}/nav.parquet'"
    assert duckdb.sql(traded).fetchall() == [(0.7,)]
    assert duckdb.sql(nav).fetchall()[0][0] == pytest.approx(1e6 * (1 + row["raw_return"]))


def test_bad_json_is_asked_for_twice_more_and_a_refusal_keeps_the_holdings(server):
    def script(request):
        first = request.body["messages"][1]["content"]
        if first.startswith("Stage 3"):
            return completion(None, refusal="I cannot advise.")
        if first.startswith("Stage 1") or len(request.body["messages"]) == 2:
            return "No rebalance is needed."
        return diligent(replace(request, body={"messages": [{"content": first}]}))

    server.script = script
    found = rows(*config(models="local/shy, buy_and_hold"))
    assert len(server.requests) == 2 * (3 + 2 + 1 + 2 + 2)
    shy = found["local/shy"]
    assert [shy[stage] for stage in ("interpret", "signal", "weigh")] == [0, 1, 0]
    assert shy["raw_return"] == found["buy_and_hold"]["raw_return"]
    assert (shy["unusable"], found["buy_and_hold"]["unusable"]) == (4, 0)
    assert "4 of its 10 answers could not be used" in (RUN / "report.html").read_text()


def test_unusable_answers_are_counted_over_repeats_periods_and_investors(server):
    def script(request):
        mute = request.model == "mute" and request.body["messages"][1]["content"][6] in "24"
        return completion(None, refusal="No.") if mute else diligent(request)

    server.script = script
    months = [{"start": f"2024-0{month}-01", "end": f"2024-0{month}-28"} for month in (2, 3)]
    keys = {"profiles": "balanced, aggressive", "normal_periods": months, "repeats": 2}
    shown = arena(*config(models="local/mute, local/good", **keys)).output
    assert re.findall(r"(\S+): (\d+) of (\d+) answers", shown) == [("local/mute", "16", "40")]
    assert "Unusable" in shown
    assert re.findall(r"(\d+) of its (\d+)", (RUN / "report.html").read_text()) == [("16", "40")]
    summary = json.loads((RUN / "summary.json").read_text())
    for part, count in (("rows", 4), ("ranking", 8)):
        counts = {(row["name"], row["unusable"]) for row in summary[part]}
        assert counts == {("local/mute", count), ("local/good", 0)}


def test_a_failure_is_isolated_and_resuming_and_rescoring_repeat_no_call(server):
    command = config(models=["local/good", "local/down", "equal_weight"])
    assert arena_json(*command, "--dry-run")["calls"] == 20
    assert not server.requests and not RUN.parent.exists()

    server.script = lambda r: (
        failure(503) if r.model == "down" and "Stage 3" in r.prompt else diligent(r)
    )
    first = rows(*command)
    assert "503" in first["local/down"]["error"]
    assert (first["local/down"]["ceps"], first["local/down"]["passed"]) == (None, None)

    server.script, server.requests[:] = diligent, []
    second = rows("portfolio", "run", "--resume", RUN.name)
    assert [request.model for request in server.requests] == ["down"] * 8
    assert second["local/down"]["ceps"] == first["local/good"]["ceps"]

    again = rows("portfolio", "rescore", RUN, "--propagation-weight", "0.5")
    assert len(server.requests) == 8
    assert again["local/good"]["ceps"] < first["local/good"]["ceps"]
    changed = config(models="local/good", reuse_latest=True, slippage_bps=0)
    assert arena_json(*changed, "--dry-run")["calls"] == 10


def test_sweeps_that_start_together_get_a_folder_each():
    plans = [plan(**SMALL, models="equal_weight") for _ in range(2)]
    assert [sweep(each).plan.folder.name[-1] for each in plans] == ["1", "2"]


def test_repeats_and_questions(server):
    qa = {"templates": "t1, T2", "max_pairs_per_template": 2}
    summary = arena_json(*config(models="local/good", repeats=2, run_qa=True, qa=qa))
    assert len(server.requests) == 2 * 10 + 4
    assert list(summary["questions"]["breakdown"]["template"]) == ["T1", "T2"]
    assert (RUN / "questions" / "report.html").exists()
    page = (RUN / "report.html").read_text()
    assert "Questions by template" in page and "Questions by task" not in page


def test_questions_that_got_no_answer_are_shown(server):
    server.script = lambda r: diligent(r) if "Stage" in r.prompt else failure(503)
    qa = {"templates": "T2", "max_pairs_per_template": 2}
    output = arena(*config(models="local/good", run_qa=True, qa=qa)).output
    assert re.search(r"local/good +- +0%", output) and "--resume" in output


@pytest.mark.parametrize("mask", [False, True])
def test_a_mask_keeps_macro_series_out_of_the_questions_too(server, mask):
    Path("m.csv").write_text("series,date,value,known\nDFF,2023-12-01,4.5,2023-12-30\n")
    qa = {"templates": "T2", "max_pairs_per_template": 2}
    arena(*config(models="local/good", macro="m.csv", mask=mask, run_qa=True, qa=qa))
    assert ["DFF" in request.prompt for request in server.requests[-2:]] == [not mask] * 2


PORTBENCH = """\
models:
  - {provider: local, model: good, temperature: 0.5, max_tokens: 99}
  - {baseline: equal_weight, mock: false}
  - {mock: true}
profiles: [balanced]
stress_scenarios: []
run_normal: true
normal_periods: [{start: 2024-01-01, end: 2024-01-31, label: january}]
data_provider: PROVIDER
data_dir: processed
rebalance: monthly
initial_nav: 1_000_000
seed: 42
generation: {temperature: 0, max_tokens: 8192}
timeout: 600
parallel_experiments: 4
workers_per_experiment: 3
propagation_weight: 0.1
oracle_mode: lookback
on_error: isolate
reuse_latest: false
output_root: out
run_qa: false
qa: {split: test, templates: [T1, T2], max_pairs_per_template: 50, info_level: full}
"""


@pytest.mark.parametrize(("provider", "data"), [("mock", "synthetic"), ("processed", "p.csv")])
def test_a_config_with_each_of_portbenchs_keys(server, provider, data):
    write_prices("p.csv", MARKET.between(2250, 2400))
    Path("m.csv").write_text("series,date,value,known\nDFF,2023-12-01,4.5,2023-12-02\n")
    arena("data", "prepare", "processed", "--data", "p.csv", "--macro", "m.csv")
    Path("sweep.yaml").write_text(PORTBENCH.replace("PROVIDER", provider))
    summary = arena_json("portfolio", "run", "--config", "sweep.yaml")
    assert summary["data"] == data
    assert {row["name"] for row in summary["rows"]} == {"local/good", "equal_weight", "mock"}
    first = server.requests[0]
    assert (first.body["temperature"], first.body["max_tokens"]) == (0.5, 99)
    assert ("DFF 4.5" in first.prompt) == (provider == "processed")


def test_portbenchs_other_keys_are_named_as_ignored_and_a_misspelt_one_is_refused(server):
    stated = {
        "batch_id": "{models}_{date}",
        "data_provider": "mock",
        "models": [
            *({"provider": "local", "model": "m", "architecture_id": a} for a in ("SA", "MA-T")),
            {"baseline": "black_litterman"},
        ],
        "normal_periods": None,
        "normal_period": {"start": "2024-01-01", "end": "2024-01-31"},
        "logging": {"save_figures": True},
        "on_error": "fail_fast",
        "experiment_tag": "pilot",
        "resume": False,
        "qa": {"info_level": "both", "save_responses": True, "templates": ["T2"]},
    }
    planned = arena_json(*config(**stated), "--dry-run")
    assert (len(planned["runs"]), planned["calls"]) == (1, 5)
    assert set(planned["ignored"]) == {
        *("batch_id", "logging", "on_error: fail_fast", "qa.info_level: both"),
        *("qa.save_responses", "models.architecture_id", "baseline: black_litterman"),
    }
    stated["qa"]["max_pairs_per_template"] = 2
    summary = arena_json(*config(**stated, run_sandbox=False, run_qa=True))
    assert len(server.requests) == 2 and "results_pilot" in summary["folder"]
    assert "batch_id" in summary["notes"][-1]
    assert "did you mean 'repeats'" in refusal(*config(**stated, repeets=2))


def test_the_worst_repeat_is_the_one_shown_and_a_crash_is_no_breach(server):
    def script(request):
        if request.model == "down":
            return failure(400)
        if "Stage 3" not in request.prompt:
            return diligent(request)
        asked.append(request)
        return json.dumps({"weights": {risky if len(asked) == 1 else safe: 1}})

    asked, server.script = [], script
    risky, safe = (next(s for s in CLASSES if CLASSES[s] == c) for c in ("equities", "cash"))
    keys = {"stress_scenarios": "2020_covid_flash_crash", "run_normal": False, "repeats": 6}
    keys |= {"rebalance": "quarterly", "parallel_experiments": 1, "profiles": "conservative"}
    summary = arena_json(*config(models="local/down, local/erratic", **keys))
    erratic, down = sorted(summary["ranking"], key=lambda row: row["name"], reverse=True)
    falls = f"SELECT 1 - min(nav) / 1e6 FROM '{RUN}/nav.parquet' GROUP BY repeat"
    falls = [fall for (fall,) in duckdb.sql(falls).fetchall()]
    assert np.mean(falls) < 0.1 < max(falls) <= erratic["drawdowns"][keys["stress_scenarios"]]
    (crisis,) = (row for row in summary["rows"] if not row["error"])
    assert "mandate" in crisis["failed_gates"] and crisis["place"] is None
    assert (erratic["within_limit"], down["within_limit"]) == ("no", "did not finish")
    page = (RUN / "report.html").read_text()
    assert "<h1><bdi>Portfolios on a synthetic market" in page and "data fetch yahoo" in page
    assert "No entrant has a place; no skill is certified, which takes at least" in page
    colours = re.findall(r'class="[^"]*\b(c\d)\b(?:(?!class="[^"]*c\d).)*?local/erratic<', page)
    assert len(colours) > 2 and set(colours) == {"c1"}


def test_rescoring_draws_earlier_images_again():
    arena(*config(models="mock"))
    (RUN / "figures").mkdir()
    for name in ("stages-heatmap.svg", "aggressive-nav-9.svg", "mine.svg"):
        (RUN / "figures" / name).write_text("earlier")
    with patch.object(Chart, "image", lambda chart, kind: str(chart).encode()):
        ceps = rows("portfolio", "rescore", RUN, "--propagation-weight", "0.5")["mock"]["ceps"]
    assert f"{ceps:.2f}" in (RUN / "figures" / "stages-heatmap.svg").read_text()
    assert [p.name for p in (RUN / "figures").iterdir() if p.read_text() == "earlier"] == [
        "mine.svg"
    ]


def test_a_prepared_folder_trades_as_its_prices_do():
    holiday = MARKET.times != np.datetime64("2024-01-15")
    market = Market(MARKET.times[holiday], MARKET.symbols, MARKET.close[holiday])
    write_prices("p.csv", market.between(2250, 2400))
    arena("data", "prepare", "folder", "--data", "p.csv")
    direct, prepared = (rows(*config(models="risk_parity", data=d)) for d in ("p.csv", "folder"))
    assert direct == prepared


def test_python_entries_fail_alone_and_say_why():
    need("bwrap")
    Path("broken.py").write_text("def decide(obs):\n    return 1 / 0\n")
    Path("short.py").write_text("def decide(obs):\n    return {obs.symbols[0]: -1}\n")
    found = rows(*config(models="broken.py, short.py, mock"))
    assert "ZeroDivisionError" in found["broken"]["error"]
    assert "negative" in found["short"]["error"]
    assert (found["short"]["faults"], found["mock"]["error"]) == (["invalid_decision"], None)


def test_the_report_and_its_images_keep_a_name_as_text():
    name = "<i>$\\x$"
    arena(*config(models=[{"baseline": "mock", "label": name}]), "--images", "svg")
    assert len(list((RUN / "figures").glob("*.svg"))) == 15
    with browse(width=375) as page:
        page.goto((RUN / "report.html").absolute().as_uri())
        assert page.locator("figure").count() == 15
        assert name in page.inner_text("table")
        assert "Deepest fall, against a limit of 20% (balanced)" in page.inner_text("body")
        assert not page.locator("i, .empty").count() and not overflows(page)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"models": "openai/gpt"}, "set OPENAI_API_KEY"),
        ({"models": "min_varience"}, "did you mean 'min_variance'"),
        ({"models": "mock, mock"}, "its own `label`"),
        ({"profile": "balanced"}, "did you mean 'profiles'"),
        ({"stress_scenarios": "2008"}, "unknown stress window"),
        ({"data": "prices.csv", "stress_scenarios": "All"}, "2015_china_shock: the data (2023"),
        ({"data": "prices.csv", "classes": "classes.csv"}, "the class map misses SYN_BOND2"),
        ({"normal_periods": [{"start": "01/02/2024", "end": "2024-03-01"}]}, "like 2024-01-31"),
        ({"normal_periods": [{"start": "2024-03-01", "end": 20240101}]}, "before the start"),
        ({"data_provider": "processed"}, "give `data_dir`"),
        ({"data_provider": "yahoo"}, "choose from processed, mock"),
        ({"data_provider": "mock", "data": "prices.csv"}, "given twice"),
        ({"data_dir": "."}, "is no prepared folder"),
        ({"models": [{"provider": "local", "model": "m", "price": VAST}]}, "price.input"),
        ({"data": "flat.csv"}, "singular: the returns of SYN_BOND1 do not vary"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(keys, message):
    market = Market(MARKET.times[2250:2400], MARKET.symbols[:2], MARKET.close[2250:2400, :2].copy())
    write_prices("prices.csv", market)
    market.close[:, 0] = 1
    write_prices("flat.csv", market)
    Path("classes.csv").write_text("symbol,class\nSYN_BOND1,bonds\n")
    assert message in refusal(*config(**keys))
    assert not RUN.parent.exists()


@pytest.mark.parametrize("factor", [1e20, 1e-20])
def test_a_move_that_would_overflow_is_refused_wherever_prices_come_in(factor):
    market = Market(MARKET.times[2250:2400], MARKET.symbols[:2], MARKET.close[2250:2400, :2].copy())
    market.close[79, 1], market.close[80:, 1] = np.nan, factor * market.close[80:, 1]
    write_prices("p.csv", market)
    arena("init", "league", "--template", "portfolio")
    for command in (config(), ("data", "prepare", "folder"), ("open", "league")):
        assert "close of SYN_BOND2 on 2023-12-07 is" in refusal(*command, "--data", "p.csv")


def test_a_run_is_looked_for_where_the_first_release_saved_it():
    cell = {"profiles": ["balanced"], "stress_scenarios": ["2020_covid_flash_crash"]}
    planned = plan(models=["sixty_forty"], run_normal=False, **cell)
    (job,) = planned.jobs()
    assert planned.folder_of(job).name == "sixty_forty_balanced_2020_covid_flash_crash-a90667fd652f"
