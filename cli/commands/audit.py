"""`arena audit`: attack the scorer, or measure its error rates."""

from functools import partial
from typing import TYPE_CHECKING

import click

from arena.cli.findings import conclude
from arena.cli.group import main
from arena.cli.options import count_option
from arena.cli.output import print_table, progress, say, say_next

if TYPE_CHECKING:
    from arena.audit import Audit
    from arena.audit.calibration import Calibration, Rate


@main.command()
@click.option("--calibrate", is_flag=True, help="Measure false certification and power instead.")
@count_option(
    "--fields", "Fields to simulate for each figure of --calibrate.", 1, 100_000, default=1000
)
@count_option("--seed", "Of the simulation.", 0, default=0)
def audit(calibrate: bool, fields: int, seed: int, as_json: bool) -> None:
    """Fire known attacks at the scorer, or measure its errors.

    Exits 1 if an attack survives, or a rate misses its target.

    Example: arena audit
    """
    if calibrate:
        from arena.audit import calibration

        with progress("Simulating") as report:
            rates = calibration.calibrate(fields, seed, report)
        return conclude(rates, not rates.missed, as_json, partial(_print_calibration, fields))
    from arena.audit import audit

    found = audit()
    conclude(found, found.all_defended, as_json, _print_attacks)


def _print_attacks(found: "Audit") -> None:
    for case in found.cases:
        mark, colour = ("ok", None) if case.defended else ("FAILED", "red")
        say(f"{mark:7}{case.name:28}{case.attack}", fg=colour)
        say(f"{'':35}{case.detail}", fg=colour, dim=case.defended)
    failed = [case.name for case in found.cases if not case.defended]
    if failed:
        say(f"\nThe scorer failed: {', '.join(failed)}.", fg="red", bold=True)
    else:
        say(f"\nAll {len(found.cases)} cases held.", fg="green", bold=True)
        say_next("arena audit --calibrate measures how often luck still gets through")


def _print_calibration(fields: int, found: "Calibration") -> None:
    from arena.audit.calibration import FIELDS, POWER_ENTRIES

    say("Shares certified by all gates and, in brackets, by deflation alone.")
    title = f"False certification: any of {found.entries} with no skill, in {fields:,} fields"
    _print_rates(title, found.false_certification)
    title = f"Power: {POWER_ENTRIES * fields:,} entries with a true annual Sharpe ratio"
    _print_rates(f"{title}, or {fields:,} with a mean rank correlation", found.power)
    error = max(each.error for each in (*found.false_certification, *found.power))
    say(f"\nThe largest standard error is {100 * error:.1f} points.")
    for each in found.missed or ():
        shares = (
            f"{each.certified:.1%} ± {100 * each.error:.1f}, and the target is {each.target:.0%}"
        )
        say(f"Missed: {each.returns} on {each.bars:,} bars has {shares}.", fg="red")
    if found.missed is None:
        say(f"No target is judged on under {FIELDS:,} fields.")
    elif not found.missed:
        say("Every target is met.", fg="green")


def _print_rates(title: str, rates: list["Rate"]) -> None:
    lengths = sorted({each.bars for each in rates})
    cells = {(r.returns, r.bars): f"{r.certified:.1%} ({r.deflation_alone:.1%})" for r in rates}
    say(f"\n{title}", bold=True)
    print_table(
        ["Returns", *(f"{bars:,} bars" for bars in lengths)],
        (
            [kind, *(cells.get((kind, bars), "") for bars in lengths)]
            for kind in dict.fromkeys(each.returns for each in rates)
        ),
    )
