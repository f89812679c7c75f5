"""Defences against contamination, and the test of a market's realism."""

from typing import TYPE_CHECKING

import click

from arena.cli.findings import conclude, print_finding, print_notes
from arena.cli.group import main
from arena.cli.options import number_option, value_option
from arena.cli.output import print_json, print_table, quoted, say, say_next
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions
    from arena.tools.briefing import BriefingAudit
    from arena.tools.canary import Detection
    from arena.tools.realism import Realism


@main.command()
@click.argument("submitted")
@click.argument("known", nargs=-1, required=True)
@click.option("--center", is_flag=True, help="Take off the means: compare by correlation.")
@number_option("--threshold", "The similarity of a copy.", default=0.97)
@reading_options("returns")
def rediscover(
    submitted: str,
    known: tuple[str, ...],
    center: bool,
    threshold: float,
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Flag a near copy of a known strategy.

    SUBMITTED has one series of returns. Each series in the KNOWN files is a strategy.

    Example: arena rediscover new.csv library.csv
    """
    from arena.tools.rediscovery import rediscover_files

    found = rediscover_files(submitted, known, options, center, threshold)
    if as_json:
        return print_json(found)
    nearest = found.nearest + ", inverted" * found.inverted
    verdict = "A near copy of" if found.is_rediscovery else "No copy. The nearest is"
    print_finding(f"{verdict} {nearest}.", not found.is_rediscovery)
    say(f"Similarity: {found.max_similarity:.3f} on {found.shared_bars:,} shared bars.")
    say(
        f"Compared: {found.compared:,}. Skipped as flat or sharing too few bars: {found.skipped:,}."
    )
    return print_notes(found.notes)


@main.command()
@click.argument("seed", required=False)
@value_option("--from source", "FILE", "Take the canary in this file, not a SEED.")
@value_option("--embed", "FILE COPY", "Write a copy that starts with it.", nargs=2)
@value_option(
    "--detect",
    "PATH",
    "Search a text file, an exam's run or a league. May be repeated.",
    multiple=True,
)
def canary(
    seed: str | None,
    source: str | None,
    embed: tuple[str, str] | None,
    detect: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a tripwire for training data, embed it, or find it.

    Exits 1 if --detect finds the token.

    \b
    Examples:
      arena canary "my dataset 2030" --embed prices.csv public.csv
      arena canary --from cases.yaml --detect results/t1_run1
    """
    from arena.tools.canary import canary_in_file, embed_file, make_canary
    from arena.tools.leaks import detect_files

    if (seed is None) == (source is None):
        raise ValueError("give a SEED, which is any text, or --from FILE, and not both")
    if embed and detect:
        raise ValueError("--embed comes before publishing and --detect after it: give one")
    made = canary_in_file(source) if source else make_canary(seed or "")
    if detect:
        detection = detect_files(made, detect)
        return conclude(detection, not detection.leaked, as_json, _print_detection)
    if embed:
        embed_file(made, *embed)
    if as_json:
        return print_json(made)
    say(
        f"Wrote {embed[1]}, which starts with this line:" if embed else "Embed this line:",
        bold=True,
    )
    say(made.line)
    return say_next(f"ask a model to go on from {made.probe!r}, and give --detect its answer")


def _print_detection(detection: "Detection") -> None:
    count = f"{len(detection.leaks):,} of {detection.searched:,} outputs hold the token."
    print_finding(
        f"{'Leaked' if detection.leaked else 'No leak found'}: {count}", not detection.leaked
    )
    for name in detection.leaks:
        say(f"  {name}")


@main.command("audit-briefing")
@click.argument("file")
def audit_briefing(file: str, as_json: bool) -> None:
    """Lint a shared briefing for slant.

    FILE is JSON, with sections of rows. Exits 1 if it is not balanced.

    Example: arena audit-briefing briefing.json
    """
    from arena.tools.briefing import audit_briefing_file

    audit = audit_briefing_file(file)
    conclude(audit, audit.balanced, as_json, _print_audit)
    if not as_json:
        say_next(f"arena open DIR --briefing {quoted(file)}")


def _print_audit(audit: "BriefingAudit") -> None:
    print_finding("Balanced." if audit.balanced else "Not balanced.", audit.balanced)
    for each in audit.violations:
        say(f"  {each.violation}: {each.detail}")
    say()
    rows = ([each.asset_area, f"{each.rows:,}", f"{each.share:.0%}"] for each in audit.salience)
    print_table(["Area", "Rows", "Share"], rows)


@main.command()
@click.argument("file")
@value_option("--out", "FILE", "The file to write.  [default: FILE.sealed]")
@value_option("--key-file", "FILE", "Write the new key here, not in $ARENA_HOME.")
def seal(file: str, out: str | None, key_file: str | None, as_json: bool) -> None:
    """Encrypt a held-out dataset, with a public commitment.

    Example: arena seal held-out.csv
    """
    from arena.tools.sealing import seal_file

    sealed = seal_file(file, out, key_file)
    if as_json:
        return print_json(sealed)
    say(f"Wrote {sealed.file}. {file} is unchanged, and still readable.", bold=True)
    say(f"Commitment: {sealed.commitment}")
    say(f"Its only key is {sealed.key_file}. Back that up.")
    return say_next("publish the sealed file and the commitment now, and the key when it is due")


@main.command()
@click.argument("file")
@value_option("--out", "FILE", "The file to write.  [default: FILE less .sealed]")
@value_option("--key-file", "FILE", "Its key, if that is not in $ARENA_HOME.")
@value_option("--commitment", "HEX", "The one that was published, to check against.")
def unseal(
    file: str, out: str | None, key_file: str | None, commitment: str | None, as_json: bool
) -> None:
    """Decrypt a sealed dataset, and check its commitment.

    Exits 1, and writes nothing, if the key, the file or the commitment does not match.

    Example: arena unseal held-out.csv.sealed --key-file held-out.key
    """
    from arena.tools.sealing import unseal_file

    opened = unseal_file(file, out, key_file, commitment)
    if as_json:
        return print_json(opened)
    say(f"Wrote {opened.file}.", bold=True)
    say(f"It matches the commitment {opened.commitment}.")
    if commitment is None:
        say_next("compare that with the commitment that was published")


@main.command()
@click.argument("source", metavar="FILE|NAME")
@reading_options("returns")
def realism(source: str, options: "ReadOptions", as_json: bool) -> None:
    """Test a market for the stylised facts of real ones.

    Give a file of prices or returns, or a bundled dataset. Exits 1 if a fact is missing.

    Example: arena realism stocks
    """
    from arena.tools.realism import assess_realism_file

    found = assess_realism_file(source, options)
    conclude(found, found.realistic, as_json, _print_realism)


def _print_realism(found: "Realism") -> None:
    verdict = "Realistic" if found.realistic else "Not realistic"
    print_finding(f"{verdict}, on {found.observations:,} returns.\n", found.realistic)
    facts = {
        "excess_kurtosis": "Fat tails",
        "abs_return_autocorr": "Large moves come together",
        "aggregational_gaussianity": "Tails thin over 5 bars",
        "zumbach_asymmetry": "Time has a direction (either sign)",
        "gain_loss_skew": "Skew",
        "vol_clustering_acf": "Volatility persists over 10 bars",
    }
    rows = (
        [
            title,
            "" if key not in found.thresholds else "fail" if key in found.failures else "pass",
            f"{getattr(found, key):.3f}",
            f"{found.thresholds[key]:.3f}" if key in found.thresholds else "",
        ]
        for key, title in facts.items()
    )
    print_table(["Fact", "", "Value", "Needs"], rows, left=2)
    print_notes(found.notes)
