"""The analyst's tools: regimes, selection, uncertainty, decay, allocations and options."""

from typing import TYPE_CHECKING

import click

from arena.cli.findings import conclude, figure, print_finding, print_notes
from arena.cli.group import main
from arena.cli.options import number_option, rate, value_option
from arena.cli.output import print_json, print_table, say
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.core.models import Json
    from arena.sim.reading import ReadOptions
    from arena.tools.allocation import AllocationScore
    from arena.tools.options import Valuation
    from arena.tools.selection import Utility

_SHOWN = 20


@main.command()
@click.argument("files", nargs=-1, required=True)
@value_option("--labels", "COLUMN", "The column of regimes, if it is not clear.")
@reading_options("returns")
def regime(
    files: tuple[str, ...], labels: str | None, options: "ReadOptions", as_json: bool
) -> None:
    """Compare two strategies within each market regime.

    The last file has a regime for each period. The others have two series of returns between
    them. One file may have all three columns.

    Example: arena regime a.csv b.csv regimes.csv
    """
    from arena.tools.regimes import compare_regimes_files

    result = compare_regimes_files(files, options, labels)
    if as_json:
        return print_json(result)
    a, b = result.names
    say(f"Over all periods, {a} less {b} is {figure(result.pooled_mean_gap)} a period.", bold=True)
    if result.pooled_hides_reversal:
        say(f"That reverses in: {', '.join(result.reversal_regimes)}.", fg="red")
    say()
    print_table(
        ["Regime", "Periods", f"Mean {a}", f"Mean {b}", "Gap", "Flat-bar gap", "KS"],
        (
            [
                each.regime if each.counted else f"{each.regime} (too short to count)",
                f"{each.periods:,}",
                *map(figure, (each.a.mean, each.b.mean, each.mean_gap)),
                *map(figure, (each.zero_mass_gap, each.ks_statistic)),
            ]
            for each in result.regimes
        ),
    )
    return print_notes(result.notes)


@main.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--utility",
    type=click.Choice(["mean_return", "sharpe"]),
    default="mean_return",
    show_default=True,
    help="What makes a candidate good.",
)
@number_option("--alpha", "The percentile, as a fraction.", default=0.5)
@reading_options("returns")
def select(
    files: tuple[str, ...], utility: "Utility", alpha: float, options: "ReadOptions", as_json: bool
) -> None:
    """Pick the candidate that holds up best when resampled.

    Each column of returns in FILES is a candidate.

    Example: arena select variants.csv --utility sharpe
    """
    from arena.tools.selection import select_files

    choice = select_files(files, options, utility, alpha)
    if as_json:
        return print_json(choice)
    say(f"Selected: {choice.selected}", bold=True)
    agrees = choice.agrees_with_point_argmax
    say(f"{'It also' if agrees else choice.point_argmax} has the best observed {utility}.\n")
    best = sorted(choice.candidates, key=lambda each: -each.percentile_utility)
    print_table(
        ["Candidate", "Observed", f"Percentile {100 * alpha:g}", "Optimism"],
        (
            [
                each.name,
                *map(figure, (each.point_utility, each.percentile_utility, each.optimism_gap)),
            ]
            for each in best[:_SHOWN]
        ),
    )
    if best[_SHOWN:]:
        say(f"... and {len(best) - _SHOWN:,} more, which --json lists.")
    return print_notes(choice.notes)


@main.command()
@click.argument("file")
@value_option("--outcomes", "FILE", "Whether each call was right: 1 or 0.")
@value_option("--confidences", "FILE", "A column for each judge.", multiple=True)
@value_option("--reference", "FILE", "Returns from the period that was studied.")
@reading_options("returns")
def uncertainty(
    file: str,
    outcomes: str | None,
    confidences: tuple[str, ...],
    reference: str | None,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Split doubt into chance, thin evidence and novelty.

    Example: arena uncertainty live.csv --outcomes hits.csv --reference backtest.csv
    """
    from arena.tools.uncertainty import split_uncertainty_files

    result = split_uncertainty_files(file, outcomes, confidences, reference, options)
    if as_json:
        return print_json(result)
    legs = [
        ("aleatoric", result.aleatoric, "chance in the outcomes", "--outcomes"),
        ("epistemic", result.epistemic, "thin or disputed evidence, at least", "--confidences"),
        ("distributional", result.distributional, "distance from the reference", "--reference"),
    ]
    print_table(
        ["Uncertainty", "Meaning", "0 to 1"],
        (
            [name, meaning, f"needs {option}" if value is None else f"{value:.3f}"]
            for name, value, meaning, option in legs
        ),
        left=2,
    )
    return print_notes(result.notes)


@main.command("decay-prior")
@value_option("--measured-ic", "FILE", "The IC of each period.", required=True)
@number_option("--adoption", "The share who trade it, 0 to 1.", required=True)
@number_option("--theta", "Decay a period with no crowding.", required=True)
@number_option("--delta-max", "Further decay at full adoption.", required=True)
@number_option("--curvature", "The power of adoption.", default=1.0)
@reading_options("columns")
def decay_prior(measured_ic: str, options: "ReadOptions", as_json: bool, **crowding: float) -> None:
    """Ask whether an edge fades faster than crowding explains.

    Example: arena decay-prior --measured-ic ic.csv --adoption 0.2 --theta 0.05 --delta-max 0.3
    """
    from arena.tools.decay import Crowding, compare_decay_file

    decay = compare_decay_file(measured_ic, Crowding(**crowding), options)
    if as_json:
        return print_json(decay)
    if decay.anomalous:
        print_finding(
            "It fades over twice as fast as crowding explains: suspect overfitting.", False
        )
    else:
        print_finding("It fades no faster than crowding can explain.", True)
    for name, periods in (
        ("Measured", decay.measured_half_life),
        ("Expected", decay.expected_half_life),
    ):
        say(f"{name} half-life: {f'{periods:.4g} periods' if periods else 'no decay'}")


@main.command("score-allocation")
@click.argument("file")
@click.option("--allow-shorts", is_flag=True, help="Accept negative weights.")
@number_option("--max-gross", "The cap on Σ|weight|.", default=1.0)
@reading_options("columns")
def score_allocation(
    file: str, allow_shorts: bool, max_gross: float, options: "ReadOptions", as_json: bool
) -> None:
    """Audit target weights, and total their turnover.

    FILE is a table of weights, or JSON as {"steps": [{"weights": [0.5, 0.5]}]}. Exits 1 if a
    weight is not allowed.

    Example: arena score-allocation weights.csv --allow-shorts --max-gross 2
    """
    from arena.tools.allocation import score_allocation_file

    score = score_allocation_file(file, allow_shorts, max_gross, options)
    conclude(score, score.valid, as_json, _print_allocation)


def _print_allocation(score: "AllocationScore") -> None:
    invalid = f"Invalid in {score.invalid_steps:,} of {score.steps:,} steps."
    print_finding("Valid." if score.valid else invalid, score.valid)
    for violation in score.weight_violations[:_SHOWN]:
        say(f"  Step {violation['step'] + 1}: {_breach(violation)}")
    say(f"Turnover: {score.total_turnover:,.6g} in all, {score.mean_turnover:.4g} a step.")


def _breach(violation: "Json") -> str:
    if "gross" in violation:
        return f"gross exposure is {violation['gross']:.10g}, over --max-gross {violation['cap']:g}"
    if violation["weight"] is None:
        return f"weight {violation['index'] + 1} is not a finite number"
    return f"weight {violation['index'] + 1} is {violation['weight']:g}, without --allow-shorts"


# Unknown options pass through as arguments, so that a rate may be -0.01.
@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("spot", type=float, required=False)
@click.argument("strike", type=float, required=False)
@click.argument("years", type=float, required=False)
@click.argument("interest", metavar="[RATE]", type=rate, required=False)
@click.argument("volatility", type=rate, required=False)
@click.argument(
    "kind",
    metavar="[call|put]",
    type=click.Choice(["call", "put"], case_sensitive=False),
    required=False,
)
@number_option("--quantity", "How many are held: negative if sold.  [default: 1]")
@value_option("--book", "FILE", "Value the options in this JSON file instead.")
def greeks(
    spot: float,
    strike: float,
    years: float,
    interest: float,
    volatility: float,
    kind: str | None,
    quantity: float | None,
    book: str | None,
    as_json: bool,
) -> None:
    """Price a European option or a book, with its greeks.

    RATE and VOLATILITY are for a year, as 0.05 or 5%.

    Example: arena greeks 100 100 1 0.05 0.2 call
    """
    from arena.tools.options import value_book_file, value_option

    if book and spot is None and quantity is None:
        valuation = value_book_file(book)
    elif kind and not book:
        held = 1.0 if quantity is None else quantity
        valuation = value_option(spot, strike, years, interest, volatility, kind == "call", held)
    else:
        raise ValueError("give SPOT STRIKE YEARS RATE VOLATILITY call|put, or only --book FILE")
    return print_json(valuation) if as_json else _print_valuation(valuation)


def _print_valuation(valuation: "Valuation") -> None:
    units = {"theta": "a year", "vega": "per 1.00 of volatility", "rho": "per 1.00 of rate"}
    for name, value in {"price": valuation.price, **vars(valuation.greeks)}.items():
        say(f"{name:6}{value:14,.6f}  {units.get(name, '')}".rstrip(), bold=name == "price")
    if valuation.risk.naked_short_gamma:
        say("Naked short gamma: this would fail the process gate.", fg="red")
    elif valuation.risk.unbounded_loss:
        say("A rise can lose without limit.", fg="yellow")
    elif valuation.risk.net_short_gamma:
        say("Short gamma, with a bounded loss.", fg="yellow")
