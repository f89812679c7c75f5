"""Showing what a verification found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from arena.cli.output import print_json, say
from arena.core.text import item

if TYPE_CHECKING:
    from arena.verify import Report


def print_report(report: "Report") -> None:
    if not report.ok:
        say(f"FAILED: {report.error}", fg="red", bold=True)
        _print_verdicts(report)
        if report.evidence:
            say("Evidence, which anyone can check with `arena verify FILE --evidence --key KEY`:")
            print_json(report.evidence)
        return
    say(f"Verified {report.origin}", fg="green", bold=True)
    counts = {
        "Events that your earlier run checked, and that are unchanged": report.resumed_from,
        "Events chained, signed and in order": report.events - report.resumed_from,
        "Blobs that match their hashes": report.blobs,
        "Trajectories replayed": report.replayed,
        "Agents that decided the same when run again": report.rerun,
        "Boards reproduced byte for byte": report.boards,
        "Standings reproduced byte for byte": report.standings,
        "Prices that agree with your own": report.compared_prices,
    }
    for label, count in counts.items():
        if count:
            say(f"  {label}: {count:,}")
    if report.receipt_event is not None:
        say(f"  Your receipt is for event {report.receipt_event}, which is in the log.")
    _print_verdicts(report)
    print_unchecked(report.unchecked)


def _print_verdicts(report: "Report") -> None:
    if report.windows:
        say("\nDid the entries come before the data?", bold=True)
    alike: dict[str, list[str]] = {}
    for verdict in report.windows:
        word = "attested" if verdict.attested else "not attested"
        windows = alike.setdefault(f"{word}: {verdict.finding}", [])
        windows.append(f"{verdict.window} ({verdict.evidence})")
    for finding, windows in alike.items():
        say(item(f"{', '.join(windows)}, {finding}."))


def print_unchecked(limits: Sequence[str]) -> None:
    if limits:
        say("\nNot checked:", bold=True)
    for limit in limits:
        say(item(limit))
