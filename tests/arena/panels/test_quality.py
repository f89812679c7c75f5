import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from arena.datasets.panels import quality
from arena.sim.panel.known import Document, end_of_day
from arena.sim.panel.multiasset import CLASSES, multiasset_market
from tests.leagues import write_prices
from tests.support import arena_json, refusal

MARKET = multiasset_market(b"quality")
NEWS = [Document(end_of_day(f"{2015 + n // 2}-06-01"), "", "news", f"{n} " * 40) for n in range(20)]


def statuses(market=MARKET, classes=CLASSES, documents=NEWS):
    return {each.name: each.status for each in quality.check(market, (), classes, documents)}


def without(stem, rows):
    close = MARKET.close.copy()
    close[rows, np.char.startswith(MARKET.symbols, stem)] = np.nan
    return replace(MARKET, close=close)


def test_sound_data_passes():
    assert {name for name, s in statuses().items() if s != "PASS"} <= {"regimes in test split"}


@pytest.mark.parametrize(
    ("stem", "rows", "name", "status"),
    [
        ("SYN_RE2", slice(9, 15), "longest gap", "WARN"),
        ("SYN_RE2", slice(9, 25), "longest gap", "FAIL"),
        ("SYN_RE2", slice(1, None, 10), "business days", "WARN"),
        ("SYN_RE2", slice(1, None, 4), "business days", "FAIL"),
        ("SYN_COIN1", slice(180), "2015_china_shock", "WARN"),
        ("SYN_COIN1", slice(400), "2015_china_shock", "FAIL"),
        ("SYN_COIN2", slice(400), "2015_china_shock", "PASS"),
        ("SYN_COIN", slice(700), "days with all classes", "WARN"),
        ("SYN_COIN", slice(1500), "days with all classes", "FAIL"),
        ("SYN", slice(10, None), "class correlations", "FAIL"),
    ],
)
def test_missing_prices_are_graded(stem, rows, name, status):
    assert statuses(without(stem, rows))[name] == status


@pytest.mark.parametrize(
    ("documents", "name", "status"),
    [
        (NEWS[:7], "documents", "WARN"),
        ([], "documents", "FAIL"),
        (NEWS[:4], "period with documents", "FAIL"),
        (NEWS + NEWS[:4], "duplicate documents", "WARN"),
        ([each._replace(text="Up") for each in NEWS], "document length", "FAIL"),
        (NEWS + [NEWS[0]._replace(text=" ")] * 2, "empty documents", "WARN"),
        (NEWS + [NEWS[0]._replace(text="cafÃ©")] * 6, "badly encoded documents", "FAIL"),
    ],
)
def test_documents_are_graded(documents, name, status):
    assert statuses(documents=documents)[name] == status


def test_a_missing_class_fails():
    assert statuses(classes=dict.fromkeys(CLASSES, "bonds"))["classes"] == "FAIL"


def test_the_command_flags_a_split_a_bad_price_and_an_uncovered_window(tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "date,A,B\n2024-01-02,100,5\n2024-01-03,101,-1\n2024-01-04,25,5\n2024-01-05,26,5\n"
    )
    report = arena_json("data", "check", path, exit_code=1)
    found = {each["name"]: (each["status"], each["detail"]) for each in report["checks"]}
    assert report["status"] == found["2020_covid_flash_crash"][0] == "FAIL"
    assert found["prices of zero or less"] == ("FAIL", "in B")
    assert found["largest daily move"] == ("WARN", "-75.2%, by A on 2024-01-04")
    assert found["missed splits"][0] == "WARN" and "101 to 25" in found["missed splits"][1]


def test_prepare_writes_a_file_for_each_class_and_keeps_the_test_days_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_prices(tmp_path / "p.csv", days=100, symbols=["A", "=B"])
    (tmp_path / "c.csv").write_text("symbol,class\nA,stocks\n=B,crypto\n")
    (tmp_path / "n.csv").write_text("date,text\n2030-01-02,<p>Calm &amp; quiet</p>\n")
    (tmp_path / "m.csv").write_text("series,date,value,known\nDFF,2030-01-01,4.5,2030-01-02\n")
    command = ("data", "prepare", "out", "--data", "p.csv", "--documents", "n.csv")
    assert "misses =B, A" in refusal(*command) and not (tmp_path / "out").exists()
    arena_json(*command, "--classes", "c.csv", "--macro", "m.csv")

    def rows(name):
        return list(csv.DictReader((tmp_path / "out" / name).read_text().splitlines()))

    trained = [float(r["simple_return"]) for r in rows("equities.csv")[1:] if r["split"] == "train"]
    variance = float(rows("covariance_matrix.csv")[1]["A"])
    assert variance == pytest.approx(252 * np.var(trained, ddof=1))
    assert rows("cryptocurrency.csv")[0]["symbol"] == "'=B"
    assert next(row["date"] for row in rows("macro.csv") if row["DFF"]) == "2030-01-03"
    assert json.loads((tmp_path / "out/documents.jsonl").read_text())["text"] == "Calm & quiet"
    assert "--force" in refusal(*command, "--classes", "c.csv")
    arena_json(*command, "--classes", "c.csv", "--force")
    assert not (tmp_path / "out/macro.csv").exists()
