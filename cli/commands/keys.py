"""`arena key` and `arena sign`."""

from pathlib import Path

import click

from arena.cli.group import main
from arena.cli.options import FILE, PATH, folder_argument, value_option
from arena.cli.output import print_json, quoted, say, say_next

file_argument = click.argument("file", type=FILE)


@main.group()
def key() -> None:
    """Show, make, rotate, back up and restore keys.

    Example: arena key backup my-league my-league.backup
    """


@key.command()
@click.argument("place", metavar="[DIR|FILE]", required=False, type=PATH)
def show(place: Path | None, as_json: bool) -> None:
    """Print a public key: a league's, a key file's, or your own.

    Example: arena key show my-league
    """
    from arena.core.home import own_key, read_key

    if place and place.is_dir():
        from arena.league.host.keys import history
        from arena.league.readers.reader import LeagueReader

        *earlier, public = history(LeagueReader(place))
    else:
        signing_key = read_key(place) if place else own_key("entrant")
        earlier, public = [], bytes(signing_key.verify_key).hex()
    print_json({"key": public, "earlier": earlier}) if as_json else say(public)


@key.command()
@file_argument
def new(file: Path, as_json: bool) -> None:
    """Make a key file, for an entrant or for signing boards.

    Example: arena key new team.key
    """
    from arena.league.host.keys import new_key_file

    public = bytes(new_key_file(file).verify_key).hex()
    if as_json:
        return print_json({"file": file, "key": public})
    say(f"Wrote {file}, which only you can read. Its public key: {public}")
    say_next(f"arena commit DIR|URL ENTRY --name NAME --key {quoted(file)}")


@key.command()
@folder_argument
def rotate(folder: str, as_json: bool) -> None:
    """Hand a league to a new key, in an event that both sign.

    Example: arena key rotate my-league
    """
    from arena.league.host import keys
    from arena.league.host.host import Host

    public = keys.rotate(Host(folder))
    if as_json:
        return print_json({"key": public})
    say(f"The league's key is now {public}")
    say("Earlier backups do not hold it.", fg="yellow")
    say_next(f"arena key backup {quoted(folder)} FILE")


@key.command()
@folder_argument
@file_argument
def backup(folder: str, file: Path, as_json: bool) -> None:
    """Save a league's key and secrets in one private file.

    Example: arena key backup my-league my-league.backup
    """
    from arena.league.host import keys
    from arena.league.host.host import Host
    from arena.sim.wording import counted

    count = keys.back_up(Host(folder), file)
    if as_json:
        return print_json({"file": file, "secrets": count})
    say(f"Wrote the league's key and {counted(count, 'secret')} to {file}.")
    say("It is not encrypted: whoever reads it can sign as the host.", fg="yellow")
    say_next("keep it on another machine, and back up again after each opening and close")


@key.command()
@folder_argument
@file_argument
def restore(folder: str, file: Path, as_json: bool) -> None:
    """Put a backup into this machine's $ARENA_HOME.

    Example: arena key restore my-league my-league.backup
    """
    from arena.core.home import home
    from arena.league.host import keys

    missing = keys.restore(folder, file)
    if as_json:
        return print_json({"home": home(), "missing": missing})
    say(f"Restored the league's key and secrets to {home()}.")
    for what in missing:
        say(f"The backup is older than {what}.", fg="yellow")
    league = quoted(folder)
    say_next(
        f"restore a later backup, or call those windows off with arena cancel {league}"
        if missing
        else f"arena advance {league}"
    )


@main.command()
@click.argument("board")
@value_option("--key key_file", "FILE", "From `arena key new`.  [default: your own]")
@value_option("--hmac", "SECRET", "A shared key instead: env:NAME, file:PATH or itself.")
@value_option("--out -o output", "FILE", "The file to write.  [default: print it]")
def sign(
    board: str, key_file: str | None, hmac: str | None, output: str | None, as_json: bool
) -> None:
    """Sign the JSON of a board, so that any change to it shows.

    BOARD is a file with what score, run or board said with --json, or - for standard input.

    Example: arena sign board.json --out signed.json
    """
    from arena.api.signing import sign_file

    signed = sign_file(board, key_file, hmac, output)
    if output is None:
        return print_json(signed)
    if as_json:
        return print_json({"file": output, **signed["signature"]})
    say(f"Signed {len(signed['rows'])} rows into {output}.")
    public = signed["signature"].get("key")
    say_next(f"arena verify {quoted(output)} {f'--key {public}' if public else '--hmac SECRET'}")
