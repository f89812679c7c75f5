"""Two strategies compared within each regime, where a pooled mean can hide a reversal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from arena.core.user_files import Source
from arena.scoring.series import Series
from arena.sim.reading import DEFAULTS, ReadOptions, Table, read_table
from arena.sim.wording import listed
from arena.stats.arrays import Floats, as_series
from arena.tools import columns

FEWEST_PERIODS = 8
MAX_REGIMES = 1000
_FLAT = 1e-9
_NO_GAP = 1e-12
_HEADERS = ("regime", "regimes", "label", "labels", "state")


@dataclass(frozen=True)
class Shape:
    """One strategy in one regime: its flat bars, and the continuous rest (`cont_`)."""

    mean: float
    zero_mass: float
    positive_share: float | None = None
    cont_mean: float | None = None
    cont_sd: float | None = None
    cont_median: float | None = None
    gamma_shape: float | None = None  # of |return|, by the method of moments
    gamma_rate: float | None = None


@dataclass(frozen=True)
class Regime:
    """Every gap is a − b."""

    regime: str
    periods: int
    a: Shape
    b: Shape
    zero_mass_gap: float
    mean_gap: float
    cont_mean_gap: float | None
    ks_statistic: float | None
    edge_sign: int
    counted: bool


@dataclass(frozen=True)
class RegimeComparison:
    regimes: list[Regime]
    pooled_mean_gap: float
    reversal_regimes: list[str]
    pooled_hides_reversal: bool
    edge_dispersion: float | None
    names: tuple[str, str] = ("a", "b")
    notes: tuple[str, ...] = ()


def compare_regimes(a: ArrayLike, b: ArrayLike, labels: Sequence[str]) -> RegimeComparison:
    """Compare two series of returns under each label. There is one label for each period."""
    first, second = as_series(a, "a"), as_series(b, "b")
    if not len(first) == len(second) == len(labels):
        raise ValueError(
            f"unequal lengths: a has {len(first):,} returns, b has {len(second):,}, and there are "
            f"{len(labels):,} labels. Give one of each for every period"
        )
    codes: dict[str, int] = {}
    coded = np.array([codes.setdefault(str(label), len(codes)) for label in labels])
    if len(codes) > MAX_REGIMES:
        raise ValueError(
            f"{len(codes):,} regimes are past the limit of {MAX_REGIMES:,}: group them"
        )
    bars = np.split(np.argsort(coded, kind="stable"), np.bincount(coded).cumsum()[:-1])
    regimes = [
        _regime(name, first[bars[codes[name]]], second[bars[codes[name]]]) for name in sorted(codes)
    ]
    pooled = float((first - second).mean())
    counted = [each for each in regimes if each.counted]
    reversals = [each.regime for each in counted if each.edge_sign * _sign(pooled) < 0]
    gaps = [each.mean_gap for each in counted]
    dispersion = max(gaps) - min(gaps) if gaps else None
    return RegimeComparison(regimes, pooled, reversals, bool(reversals), dispersion)


def compare_regimes_files(
    sources: Sequence[Source], options: ReadOptions = DEFAULTS, label_column: str | None = None
) -> RegimeComparison:
    """Read labels from the last file, and two series from the others, or from it if it is alone."""
    if not sources:
        raise ValueError("there is nothing to read: give the returns and their regimes")
    table = read_table(sources[-1], options)
    column = _label_column(table, label_column)
    if len(sources) == 1 and not options.columns:
        others = [i for i in columns.value_columns(table) if i != column and not table.is_text(i)]
        options = replace(options, columns=tuple(table.names[index] for index in others))
    found = columns.read_series(sources[:-1] or sources, options)
    if len(found.series) != 2:
        names = listed([each.name for each in found.series])
        raise ValueError(
            f"expected two series and then their regimes, and found {names}: give two files of "
            "returns, or choose two with --column"
        )
    words, labels = _labels(table, column)
    (a, b, coded), notes = columns.on_shared_bars([*found.series, labels])
    comparison = compare_regimes(a, b, [words[int(code)] for code in coded])
    first, second = (each.name for each in found.series)
    return replace(comparison, names=(first, second), notes=found.notes + notes)


def _label_column(table: Table, wanted: str | None) -> int:
    if name := table.require(wanted) if wanted else table.find(*_HEADERS):
        return table.names.index(name)
    candidates = columns.value_columns(table)
    candidates = [index for index in candidates if table.is_text(index)] or candidates
    if len(candidates) != 1:
        raise ValueError(
            f"{table.name}: name its column of regimes with --labels, or head it regime"
        )
    return candidates[0]


def _labels(table: Table, column: int) -> tuple[list[str], Series]:
    """Return the labels in lower case, and a series of each period's index among them."""
    words, coded = np.unique(columns.words(table, column, _HEADERS), return_inverse=True)
    return words.tolist(), columns.in_time_order(table, {table.name: coded.astype(float)})[0]


def _regime(name: str, a: Floats, b: Floats) -> Regime:
    moving_a, moving_b = (np.sort(each[np.abs(each) > _FLAT]) for each in (a, b))
    first, second, gap = _shape(a, moving_a), _shape(b, moving_b), float((a - b).mean())
    both = len(moving_a) and len(moving_b)
    return Regime(
        name,
        len(a),
        first,
        second,
        zero_mass_gap=first.zero_mass - second.zero_mass,
        mean_gap=gap,
        cont_mean_gap=float(moving_a.mean() - moving_b.mean()) if both else None,
        ks_statistic=_kolmogorov_smirnov(moving_a, moving_b) if both else None,
        edge_sign=_sign(gap),
        counted=len(a) >= FEWEST_PERIODS,
    )


def _shape(returns: Floats, moving: Floats) -> Shape:
    shape = Shape(float(returns.mean()), 1 - len(moving) / len(returns))
    if len(moving):
        shape = replace(
            shape,
            positive_share=float((moving > 0).mean()),
            cont_mean=float(moving.mean()),
            cont_median=float(np.median(moving)),
        )
    if len(moving) < 2:
        return shape
    size, variance = float(np.abs(moving).mean()), float(np.abs(moving).var(ddof=1))
    if variance > (_FLAT * size) ** 2:
        shape = replace(shape, gamma_shape=size * size / variance, gamma_rate=size / variance)
    return replace(shape, cont_sd=float(moving.std(ddof=1)))


def _kolmogorov_smirnov(a: Floats, b: Floats) -> float:
    """Return the widest gap between the distribution functions of two sorted samples."""
    points = np.concatenate([a, b])
    below_a, below_b = (each.searchsorted(points, "right") / len(each) for each in (a, b))
    return float(np.abs(below_a - below_b).max())


def _sign(gap: float) -> int:
    return (gap > _NO_GAP) - (gap < -_NO_GAP)
