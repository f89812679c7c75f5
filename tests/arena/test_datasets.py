import shutil

import numpy as np
import pytest

from arena.datasets import loading
from arena.datasets.loading import bundled, load_dataset
from arena.sim.calendar import iso
from arena.sim.reading import ReadOptions
from tests.support import ROOT, arena, arena_json, refusal, run_page


def save(path, times, closes):
    lines = (f"{time},{close}" for time, close in zip(iso(times), closes, strict=True))
    path.write_text("\n".join(["date,X", *lines]))
    return path


@pytest.mark.parametrize(
    ("name", "closes", "tradable"),
    [
        ("stocks", 65460, True),
        ("fx", 71420, True),
        ("energy", 27620, False),
        ("yields", 42783, False),
    ],
)
def test_bundled_data_loads_whole(name, closes, tradable):
    loaded = load_dataset(name)
    assert (loaded.name, loaded.origin, loaded.tradable) == (name, "bundled", tradable)
    assert loaded.market.to_table().num_rows == closes
    assert loaded.market.periods_per_year == 252


def test_a_changed_bundled_file_is_refused(tmp_path, monkeypatch):
    shutil.copytree(loading._FOLDER, tmp_path / "data")
    monkeypatch.setattr(loading, "_FOLDER", tmp_path / "data")
    with (tmp_path / "data" / bundled()[0].file).open("ab") as file:
        file.write(b"\0")
    assert "checksum" in refusal("data", "inspect", "stocks")


@pytest.mark.parametrize(
    "bars", [slice(5000, 5200), slice(-1700, -1500)], ids=["plain", "negative"]
)
def test_a_slice_of_untradable_data_is_untradable(tmp_path, bars):
    oil = load_dataset("energy", ReadOptions(columns=("wti",))).market.between(
        bars.start, bars.stop
    )
    assert (oil.close.min() < 0) == (bars.start < 0)
    loaded = load_dataset(save(tmp_path / "mine.csv", oil.times, oil.close[:, 0] * 2))
    assert (loaded.name, loaded.origin, loaded.tradable) == ("mine.csv", "file", False)
    assert "energy" in loaded.why_untradable


def test_other_negative_prices_must_be_declared_untradable(tmp_path):
    path = save(tmp_path / "spread.csv", np.arange(3).astype("M8[D]"), [1.5, -0.5, 0])
    assert "--untradable" in refusal("data", "inspect", path)
    assert not arena_json("data", "inspect", path, "--untradable")["tradable"]


def test_monthly_averages_are_told_from_monthly_closes(tmp_path):
    daily = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (600, 21))).reshape(
        600, 21
    )
    months = np.arange(600).astype("M8[M]")
    assert not load_dataset(save(tmp_path / "averages.csv", months, daily.mean(1))).tradable
    assert load_dataset(save(tmp_path / "closes.csv", months, daily[:, -1])).tradable


def test_an_unknown_name_lists_the_known():
    assert "stocks, fx, energy, yields" in refusal("data", "inspect", "stock")


def test_the_list_credits_every_source():
    text = " ".join(arena("data", "list").output.split())
    assert all(info.attribution in text for info in bundled())
    assert "synthetic-edge" in text
    tradable = [info["tradable"] for info in arena_json("data", "list")["datasets"]]
    assert tradable == [True, True, False, False]


def test_the_manual(tmp_path, monkeypatch):
    outputs = []
    for section in "Bundled datasets", "Your own prices", "From Python":
        outputs += run_page(ROOT / "docs/data.md", tmp_path, monkeypatch, section)
    assert "2024-03-01 to 2024-03-05" in outputs[-1]
