"""`arena evidence`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from arena.cli.findings import figure
from arena.cli.group import main
from arena.cli.options import count_option, rules_option
from arena.cli.output import print_json, print_table, progress, say
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.audit.evidence import Finding, Power
    from arena.sim.reading import ReadOptions


@main.command()
@click.argument("places", nargs=-1, metavar="[FOLDER|FILE|NAME]...")
@count_option(
    "--planted",
    "Also plant edges of rising strength in N synthetic markets.",
    0,
    1000,
    default=0,
    show_default=False,
)
@rules_option
@reading_options("prices")
def evidence(
    places: tuple[str, ...], planted: int, rules: str | None, options: "ReadOptions", as_json: bool
) -> None:
    """Run the house agents over many datasets.

    With nothing named, it takes the bundled datasets.

    Example: arena evidence my-prices/ --planted 20
    """
    from arena.api.backtest import read_rules
    from arena.audit import evidence as study
    from arena.datasets.loading import bundled

    chosen, findings = read_rules(rules), list["Finding"]()
    sources = study.sources_in(places or [info.name for info in bundled()])
    with progress("Running") as report:
        for source in sources:
            findings.append(study.examine(source, chosen, options))
            report(len(findings), len(sources))
    if all(finding.skipped for finding in findings):
        raise ValueError(findings[0].skipped if findings else "there is no file in that folder")
    powers = list(study.power(chosen, planted)) if planted else []
    if as_json:
        return print_json({"datasets": findings, "planted": powers})
    headers = ["Data", "Agent", "Failed gates", "Bars", "Sharpe", "z"]
    print_table(headers, (line for finding in findings for line in _lines(finding)), left=3)
    for finding in findings:
        if finding.skipped:
            say(f"Skipped {finding.data}: {finding.skipped}", fg="yellow")
    if powers:
        say()
        names = sorted(powers[0].certified)
        headers = ["Planted edge", "Momentum's Sharpe", *names, "any luck"]
        print_table(headers, (_shares(each, names) for each in powers), left=0)


def _lines(finding: "Finding") -> Iterator[list[str]]:
    data = finding.data + " (untradable)" * (not finding.tradable)
    for row in finding.references:
        failed = ", ".join(row["failed_gates"]) or "none"
        figures = (figure(row[key], ".2f") for key in ("annual_sharpe", "z"))
        yield [data, row["name"], failed, f"{finding.bars:,}", *figures]
        data = ""
    if finding.luck_agents:
        passed = f"{finding.luck_certified} of {finding.luck_agents} certified"
        yield ["", "best of the luck floor", passed, "", "", figure(finding.best_luck_z, ".2f")]


def _shares(power: "Power", names: list[str]) -> list[str]:
    counts = [*(power.certified[name] for name in names), power.luck_certified]
    shares = (f"{count} of {power.markets}" for count in counts)
    return [f"{power.strength:g}×", figure(power.median_sharpe, ".2f"), *shares]
