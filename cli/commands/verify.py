"""`arena verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

import arena
from arena.cli.findings import conclude
from arena.cli.group import main
from arena.cli.options import count_option, value_option
from arena.cli.output import print_json, say, say_next
from arena.cli.reading import reading_options, supplement_options
from arena.cli.reports import print_report, print_unchecked
from arena.cli.workers import worker_options
from arena.ledger.errors import VerificationError

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions


@main.command()
@click.argument("place", metavar="DIR|URL|FILE")
@value_option(
    "--key keys", "KEY", "The signer's key, from elsewhere, or a file that holds it.", multiple=True
)
@value_option("--since", "FILE", "A receipt or checkpoint that the log must extend.")
@value_option("--resume", "FILE", "Your own earlier --json: check only what is new.")
@value_option("--witness", "KEY", "A witness that you trust.", multiple=True)
@count_option("--quorum", "How many must attest.  [default: most of them]", 0)
@value_option("--tsa-root", "PEM", "A timestamp authority's root.", multiple=True)
@value_option("--grace", "DURATION", "How long after a cutoff a witness may be.")
@value_option("--data", "FILE", "Your own copy of a window's data.", multiple=True)
@supplement_options
@click.option("--rerun", is_flag=True, help="Run published code, and your own, in the sandbox.")
@value_option("--hmac", "SECRET", "A board's key: env:NAME, file:PATH or itself.")
@click.option("--evidence", is_flag=True, help="FILE is evidence of a fork or a cut: check it.")
@worker_options
@reading_options("prices")
def verify(
    place: str,
    keys: tuple[str, ...],
    hmac: str | None,
    evidence: bool,
    options: "ReadOptions",
    as_json: bool,
    **league: Any,
) -> None:
    """Replay a league, or check a journal or a signed board.

    It needs no secret or write access, and exits 1 at the first event that fails.

    Example: arena verify my-league --since receipt.json
    """
    from arena.journal.folders import is_journal
    from arena.verify.pins import read_key

    is_file = evidence or place == "-" or Path(place).is_file()
    given = [
        name for name, value in league.items() if value not in (None, ()) and value is not False
    ]
    if is_file and given:
        raise ValueError(f"--{given[0].replace('_', '-')} is for a league, and {place} is a file")
    if hmac is not None and (keys or evidence or not is_file):
        raise ValueError("--hmac is for a signed board's file, and goes without --key")
    if keys[1:] and not evidence:
        raise ValueError("give --key once: any one of a league's keys pins it all")
    pinned = [*map(read_key, keys)]
    key = next(iter(pinned), None)
    if evidence:
        _verify_evidence(place, pinned, as_json)
    elif is_file:
        _verify_board(place, key, hmac, as_json)
    elif is_journal(place):
        _verify_journal(place, key, league["since"], given, as_json)
    else:
        _verify_league(place, as_json, key=key, options=options, **league)


def _verify_league(
    place: str,
    as_json: bool,
    witness: tuple[str, ...],
    tsa_root: tuple[str, ...],
    jobs: int | None,
    scheduler: str | None,
    **given: Any,
) -> None:
    from arena.contest.workers import Workers

    workers = Workers(jobs, scheduler)
    report = arena.League(place).verify(
        witnesses=witness, tsa_roots=tsa_root, workers=workers, **given
    )
    conclude(report, report.ok, as_json, print_report)
    if not as_json:
        say_next("save this result with --json, and give it to --resume the next time")


def _verify_journal(
    place: str, key: str | None, since: str | None, given: list[str], as_json: bool
) -> None:
    if others := [name.replace("_", "-") for name in given if name != "since"]:
        raise ValueError(f"--{others[0]} is for a league, and {place} has a journal")
    report = arena.Journal(place).verify(key=key, since=since)
    conclude(report, report.ok, as_json, print_report)


def _verify_board(path: str, key: str | None, hmac: str | None, as_json: bool) -> None:
    from arena.api.signing import check_file

    try:
        signed = check_file(path, key, hmac)
    except VerificationError as error:
        _fail(error, as_json)
    if as_json:
        return print_json({"ok": True, **signed})
    signer = signed["key"] or "a holder of the HMAC key"
    say(f"Verified {signed['rows']} rows, as signed by {signer}", fg="green", bold=True)
    print_unchecked(signed["unchecked"])


def _verify_evidence(path: str, keys: list[str], as_json: bool) -> None:
    from arena.ledger.evidence import check_evidence
    from arena.verify.pins import read_evidence

    if not keys:
        raise ValueError(
            "anyone can make evidence against a key of their own: give the host's --key"
        )
    try:
        finding = check_evidence(read_evidence(path), keys)
    except VerificationError as error:
        _fail(error, as_json)
    if as_json:
        return print_json({"ok": True, "finding": finding})
    say(f"The evidence holds. {finding}", bold=True)


def _fail(error: VerificationError, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"ok": False, "error": str(error)})
    else:
        say(f"FAILED: {error}", fg="red", bold=True)
    raise SystemExit(1)
