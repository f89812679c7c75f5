"""Reading a league: its status, boards, log and SQL views."""

from datetime import timedelta
from typing import Any

import click

import arena
from arena.cli.boards import print_board
from arena.cli.group import main
from arena.cli.options import count_option, key_option, league_argument, value_option
from arena.cli.output import print_csv, print_json, print_table, quoted, say, say_next
from arena.cli.status import next_step, print_windows


@main.command()
@league_argument
def status(league: str, as_json: bool) -> None:
    """Show a league's windows, and what each waits for.

    Example: arena status my-league
    """
    now = arena.League(league).status()
    if as_json:
        return print_json(now)
    say(now["title"], bold=True)
    say(f"Events: {now['events']:,}. Commitments: {now['trials']:,}.\nKey: {now['key']}\n")
    print_windows(now)
    say_next(next_step(now, league))


@main.command()
@league_argument
@value_option("--window", "NAME", "Which window.  [default: the latest scored]")
@count_option("--version", "An interim or uncorrected board, counted from 1.")
@click.option("--standings", is_flag=True, help="Pool all windows of each track and evidence.")
def board(
    league: str, window: str | None, version: int | None, standings: bool, as_json: bool
) -> None:
    """Show who is ranked, and why the others are not.

    Example: arena board my-league --standings
    """
    if standings and (window or version):
        raise ValueError("standings pool every window: leave out --window and --version")
    source = arena.League(league)
    shown = source.standings() if standings else [source.board(window, version)]
    if as_json:
        documents = [each.to_json() for each in shown]
        return print_json({"standings": documents} if standings else documents[0])
    if not shown:
        say("There are no standings yet: they need a final, public board on tradable data.")
    for index, each in enumerate(shown):
        say("\n" * bool(index), nl=False)
        print_board(each)
    say_next(f"arena verify {quoted(league)}")


@main.command()
@click.argument("folder", metavar="DIR|URL")
@value_option("--window", "NAME", "Only this window's.")
@value_option("--type kind", "TYPE", "Only such events, as in entry_committed.")
@count_option("--last", "Only the newest so many.", 1)
@value_option("--entry", "NAME", "What your own entry printed.")
@key_option
def log(
    folder: str,
    window: str | None,
    kind: str | None,
    last: int | None,
    entry: str | None,
    key: str | None,
    as_json: bool,
) -> None:
    """List the ledger's events, or read your entry's own log.

    Example: arena log my-league --type entry_committed
    """
    league = arena.League(folder, key=key)
    if entry:
        text = league.entry_log(entry, window=window)
        if as_json:
            return print_json({"name": entry, "log": text})
        return say(text or f"{entry} printed nothing.")
    rows = league.log(window=window, type=kind, last=last)
    if as_json:
        return print_json(rows)
    print_table(["Seq", "Time (UTC)", "Event", "Window", "About"], map(_line, rows), left=5)
    say_next(f"arena verify {quoted(folder)}")


@main.command()
@click.argument("folder", metavar="DIR|URL")
@click.argument("query", required=False)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def sql(folder: str, query: str | None, as_csv: bool, as_json: bool) -> None:
    """Query a league or a journal with DuckDB, read-only.

    With no QUERY, list the views. DESCRIBE gives a view's columns.

    Example: arena sql my-league "SELECT name, z FROM leaderboard ORDER BY z DESC"
    """
    from arena.journal.folders import is_journal
    from arena.sql import JOURNAL_VIEWS, VIEWS

    source = arena.Journal(folder) if is_journal(folder) else arena.League(folder)
    views = VIEWS if isinstance(source, arena.League) else JOURNAL_VIEWS
    headers: list[str] = ["view", "holds"]
    rows: list[Any] = [(name, view.about) for name, view in views.items()]
    if query:
        result = source.sql(query)
        headers = result.column_names
        rows = list(zip(*map(_values, result.columns), strict=True))
    elif isinstance(source, arena.League):
        source.status()  # so that a mistyped address is refused
    if as_json:
        print_json([dict(zip(headers, row, strict=True)) for row in rows])
    elif as_csv:
        print_csv(headers, rows)
    else:
        print_table(headers, ([_cell(value) for value in row] for row in rows), len(headers))


@main.command()
@click.argument("folder", metavar="DIR|URL")
@click.argument("out", type=click.Path())
def export(folder: str, out: str, as_json: bool) -> None:
    """Write every SQL view of a league, for other tools.

    OUT is a new folder for Parquet files, or a new file that ends in .duckdb.

    Example: arena export my-league league.duckdb
    """
    rows = arena.League(folder).export(out)
    if as_json:
        return print_json({"out": out, "views": rows})
    print_table(["View", "Rows"], ([name, f"{count:,}"] for name, count in rows.items()), left=1)
    say(f"Wrote {len(rows)} views to {out}.")


def _line(event: dict[str, Any]) -> list[str]:
    payload = event["payload"]
    about = (payload.get(key) for key in ("origin", "name", "evidence", "failure", "bar", "reason"))
    when = f"{event['time']:%Y-%m-%d %H:%M:%S}"
    facts = ", ".join(str(fact) for fact in about if fact)
    return [str(event["seq"]), when, event["type"], str(payload.get("window", "")), facts]


def _values(column: Any) -> list[Any]:
    values = column.to_pylist()
    if column.type == "month_day_nano_interval":
        return [span and _in_words(*span) for span in values]
    return list(values)


def _in_words(months: int, days: int, nanoseconds: int) -> str:
    return f"{months} months, " * bool(months) + str(timedelta(days, 0, nanoseconds // 1000))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else str(value)
