"""`arena data`: list, inspect, fetch, prepare and check market data, and make questions of it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arena.cli.findings import conclude, print_notes
from arena.cli.group import main
from arena.cli.options import PATH, count_option, together, value_option
from arena.cli.output import (
    jsonable,
    print_csv,
    print_json,
    print_table,
    progress,
    quoted,
    say,
    say_next,
    say_wrapped,
)
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red"}
_READ_WITH = {
    "prices": "arena data check {}",
    "macro": "arena run ENTRY --data PRICES --features {}",
    "documents": "arena data check PRICES --documents {}",
}
_GENERATED = {
    "synthetic": "Random prices from a seed, with nothing to find; six classes for portfolio work",
    "synthetic-edge": "Random prices from a seed, with a planted edge",
}


@main.group()
def data() -> None:
    """List, inspect, fetch, prepare and check market data."""


@data.command("list")
def list_datasets(as_json: bool) -> None:
    """List the named datasets, with their sources and terms.

    Example: arena data list
    """
    from arena.datasets.loading import bundled

    datasets = bundled()
    if as_json:
        described = [jsonable(info) | {"tradable": info.tradable} for info in datasets]
        generated = [{"name": name, "title": title} for name, title in _GENERATED.items()]
        return print_json({"datasets": described, "generated": generated})
    for info in datasets:
        say(f"{info.name}: {info.title}", bold=True)
        untradable = [] if info.tradable else [f"Untradable: {info.why_untradable}."]
        for line in (*untradable, info.caveats, info.attribution, f"Terms: {info.terms}"):
            say_wrapped(line, "  ", "  ")
        say()
    for name, title in _GENERATED.items():
        say(f"{name}: {title}", bold=True)
    return say_next("arena data inspect stocks, or arena run --data stocks")


@data.command("inspect")
@click.argument("source", metavar="FILE|NAME")
@reading_options("prices")
def inspect_dataset(source: str, options: "ReadOptions", as_json: bool) -> None:
    """Show how a file of prices, or a bundled dataset, is read.

    FILE may be - for standard input.

    Example: arena data inspect prices.csv --date-order dmy
    """
    from arena.datasets.loading import describe, load_dataset

    facts = describe(load_dataset(source, options))
    if as_json:
        print_json(facts)
    else:
        _print_facts(facts)
        say_next(f"arena run --data {quoted(source)}")


def _print_facts(facts: dict[str, Any]) -> None:
    say(f"{facts['name']}: {facts['bars']:,} bars, {facts['first']} to {facts['last']}", bold=True)
    say(f"Fields: {', '.join(facts['fields'])}")
    say(f"Periods a year: {facts['periods_per_year']:,.10g} ({facts['periods_source']})")
    if not facts["tradable"]:
        say(f"Untradable, so nothing is certified on it: {facts['why_untradable']}.", fg="yellow")
    print_notes(facts["notes"])
    say()
    print_table(
        ["Symbol", "First", "Last", "Bars", "First close", "Last close"],
        (
            [
                symbol,
                *facts["spans"][symbol],
                f"{facts['closes'][symbol]:,}",
                f"{facts['first_close'][symbol]:.10g}",
                f"{facts['last_close'][symbol]:.10g}",
            ]
            for symbol in facts["symbols"]
        ),
        left=3,
    )


@data.command()
@click.argument("collector", metavar="yahoo|binance|ecb|fred|edgar|kaggle|training")
@click.argument("file", type=PATH)
@click.argument("names", nargs=-1)
@value_option("--start", "TIME", "The first day, or a time.", default="2015-01-01")
@value_option("--end", "TIME", "The last day, or a time to stop at.  [default: now]")
@value_option("--every", "DURATION", "The length of Binance's bars.", default="1d")
@click.option(
    "--as",
    "content",
    type=click.Choice(list(_READ_WITH)),
    help="What a FRED series or a Kaggle file is.  [default: macro, and prices]",
)
@click.option("--skip-missing", is_flag=True, help="Leave out names that the service lacks.")
@click.option("--force", is_flag=True, help="Download again, and replace FILE.")
@reading_options("table")
def fetch(file: Path, skip_missing: bool, force: bool, as_json: bool, **asked: Any) -> None:
    """Download prices, macro series, documents or training data.

    They are frozen in FILE, with their source and a checksum. For `training`, FILE is a folder,
    and NAMES are a league's folder or URL and perhaps a window.

    \b
    Examples:
      arena data fetch yahoo prices.parquet SPY TLT GLD
      arena data fetch binance btc.parquet BTCUSDT --every 1h --start 2024-01-01
      arena data fetch fred macro.parquet
      arena data fetch training train https://example.org/league
    """
    if asked["collector"] == "training":
        return _fetch_training(file, asked["names"], as_json)
    from arena.datasets.collect import fetching
    from arena.datasets.collect.collector import Request

    request = Request.typed(**asked)
    with progress("Fetching") as report:
        facts = fetching.fetch(request, file, force=force, skip_missing=skip_missing, report=report)
    if as_json:
        return print_json(facts)
    say(f"{file}: {facts['rows']:,} rows, {facts['first']} to {facts['last']}", bold=True)
    say(f"From {facts['source']} at {facts['time']}. Terms: {facts['terms']}")
    if not facts["downloaded"]:
        say("It was there already. To download it again, pass --force.")
    for name, reason in facts["skipped"].items():
        say(f"Skipped {name}: {reason}.", fg="yellow")
    return say_next(_READ_WITH[facts["content"]].format(quoted(file)))


def _fetch_training(folder: Path, names: tuple[str, ...], as_json: bool) -> None:
    from arena.api.training import download, save

    if len(names) not in (1, 2):
        raise ValueError("write it as: arena data fetch training FOLDER DIR|URL [WINDOW]")
    named = download(names[0], names[1] if names[1:] else None)
    files = dict(zip(named, save(named, folder), strict=True))
    if as_json:
        return print_json({"written": files, "features": named["frame"].column_names[7:]})
    for name, path in files.items():
        say(f"Wrote {path}: {named[name].num_rows:,} rows.")
    flags = {"prices": "--data", "features": "--features", "news": "--news"}
    given = (f"{flags[name]} {quoted(files[name])}" for name in flags if name in files)
    return say_next(f"train on frame.parquet, then arena run ENTRY {' '.join(given)}")


@data.command("universe")
def print_universe(as_json: bool) -> None:
    """Print a full six-class universe, as a class map.

    Example: arena data universe > classes.csv
    """
    from arena.datasets.loading import universe

    if as_json:
        print_json(universe())
    else:
        print_csv(["symbol", "class"], universe().items())


_classes_option = value_option(
    "--classes", "FILE", "A table of symbol and class.", type=_EXISTING_FILE
)
_documents_option = click.option(
    "--documents", type=_EXISTING_FILE, multiple=True, help="News or filings. May be repeated."
)


_panel_options = together(
    click.argument("folder", type=_FOLDER),
    value_option("--data source", "FILE|NAME", "Daily prices.", default="synthetic"),
    _classes_option,
    click.option(
        "--macro", type=_EXISTING_FILE, multiple=True, help="Macro series. May be repeated."
    ),
    _documents_option,
    click.option("--seed", default="42", show_default=True, help="Any text."),
    click.option("--force", is_flag=True, help="Replace the files if they exist."),
    reading_options("prices"),
)


@data.command()
@_panel_options
def prepare(folder: Path, as_json: bool, **inputs: Any) -> None:
    """Write aligned prices, features and splits to FOLDER.

    Features and regimes look only backwards, and matrices only at the training split.

    Example: arena data prepare prepared --data prices.csv --classes classes.csv
    """
    from arena.api.panels import PanelFolder

    summary = PanelFolder(folder, **inputs).prepare()
    if as_json:
        return print_json(summary)
    _print_written(folder, summary)
    rows = (
        [name, s["first"], s["last"], f"{s['days']:,}"] for name, s in summary["splits"].items()
    )
    print_table(["Split", "First", "Last", "Days"], rows, left=3)
    return say_next(f"arena portfolio run --data {quoted(folder)}")


@data.command()
@_panel_options
@click.option("--templates", metavar="T1,T2", default="", help="Some of T1 to T7.  [default: all]")
@count_option("--count", "For each template.", 1, default=1000)
@count_option("--exam exam_count", "In exam.yaml.", 1, default=50)
@click.option("--named", is_flag=True, help="Show real symbols and dates in the prompts.")
@click.option("--restricted", is_flag=True, help="Show T4 and T5 returns, and no covariance.")
def questions(folder: Path, templates: str, as_json: bool, **inputs: Any) -> None:
    """Write portfolio questions to FOLDER.

    They come as JSONL splits, and as a paper for the exam.

    Example: arena data questions qa --templates T2,T4 --count 200
    """
    from arena.api.panels import PanelFolder
    from arena.tracks.exam.questions.portfolio.export import PAPER

    asked = {key: inputs.pop(key) for key in ("count", "exam_count", "named", "restricted")}
    stats = PanelFolder(folder, **inputs).questions(templates.replace(",", " ").split(), **asked)
    if as_json:
        return print_json(stats)
    _print_written(folder, stats)
    counts = [split["templates"] for split in stats["splits"].values()]
    rows = (
        [name, *(f"{own.get(name, 0):,}" for own in counts), f"{floor:.3f}"]
        for name, floor in stats["exam"]["constant_answer_scores"].items()
    )
    print_table(["Template", *map(str.title, stats["splits"]), "Constant answer"], rows)
    paper = quoted(folder / PAPER)
    return say_next(f"arena exam run --cases {paper} --models PROVIDER/MODEL")


@data.command()
@click.argument("source", metavar="FILE|NAME")
@_classes_option
@_documents_option
@reading_options("prices")
def check(
    source: str,
    classes: Path | None,
    documents: tuple[Path, ...],
    options: "ReadOptions",
    as_json: bool,
) -> None:
    """Say whether data is fit for portfolio work.

    The verdict is PASS, WARN, or FAIL with exit code 1.

    Example: arena data check prices.csv --classes classes.csv --documents news.csv
    """
    from arena.datasets.panels import quality

    checks = quality.check_files(source, classes, documents, options)
    status = quality.overall(checks)
    conclude({"status": status, "checks": checks}, status != "FAIL", as_json, _print_checks)


def _print_checks(found: dict[str, Any]) -> None:
    rows = ([each.status, each.name, each.detail] for each in found["checks"])
    print_table(["Status", "Check", "Found"], rows, left=3)
    say(f"\nOverall: {found['status']}", fg=_COLOURS[found["status"]], bold=True)


def _print_written(folder: Path, summary: dict[str, Any]) -> None:
    say(f"Wrote {len(summary['files'])} files to {folder}, from {summary['data']}.", bold=True)
    print_notes(summary["notes"])
    say()
