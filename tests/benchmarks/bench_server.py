"""The server, on loopback."""

import asyncio
import json
import secrets
import subprocess
import time

import numpy as np
from nacl.signing import SigningKey

from arena.entries import Entry
from arena.league.host.windows import open_window
from arena.league.protocol import commitments
from arena.league.protocol import events as ev
from arena.league.protocol.requests import Commit, Envelope
from arena.ledger import Receipt
from tests.arena.server.served import served
from tests.benchmarks.harness import Figure, process
from tests.leagues import SMALL_BARS, new_league
from tests.support import ARENA

CLIENTS, EACH = 50, 60
ENTRY = Entry("code", "a.py", {"a.py": b"def decide(obs):\n    return {obs.symbols[0]: 1.0}\n"})


def request(league, window, name, key):
    salt, entrant = secrets.token_hex(32), commitments.public_key(key)
    digest = commitments.entry_commitment(salt, league, window, entrant, ENTRY)
    fields = {"kind": "code", "trials": 1, "held": True, "carry": False, "digest": digest}
    event = commitments.signed(ev.EntryCommitted, league, key, window=window, name=name, **fields)
    return Commit(event=event, envelope=Envelope(salt=salt, archive=ENTRY.to_zip()))


async def client(port, bodies):
    """A bare HTTP client, so that the two cores go to the server and not to its callers."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers = []
    for body in bodies:
        head = f"POST /api/commitments HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n"
        start = time.perf_counter()
        writer.write(f"{head}content-type: application/json\r\n\r\n{body}".encode())
        length = (await reader.readuntil(b"\r\n\r\n")).split(b"content-length: ")[1].split()[0]
        answers.append((await reader.readexactly(int(length)), time.perf_counter() - start))
    writer.close()
    return answers


async def crowd(port, work):
    return [a for each in await asyncio.gather(*(client(port, w) for w in work)) for a in each]


def measure(folder):
    intake = {"open": True, "commitments": EACH, "requests_per_minute": 10**6}
    host = new_league(folder / "served", intake=intake, **SMALL_BARS)
    open_window(host, "synthetic")
    keys = [SigningKey.generate() for _ in range(CLIENTS)]
    work = [
        [request(host.state.id, "w1", f"e{c}-{n}", key).model_dump_json() for n in range(EACH)]
        for c, key in enumerate(keys)
    ]
    with served(host.folder) as (url, _):
        start = time.perf_counter()
        answers = asyncio.run(crowd(int(url.rpartition(":")[2]), work))
        took = time.perf_counter() - start
        for body, _ in answers:
            Receipt.from_json(json.loads(body)).check(host.log.key)
        yield Figure(
            "Durable commitments, from 50 clients", len(answers) / took, "/s", at_least=500
        )
        slowest = 1000 * np.quantile([seconds for _, seconds in answers], 0.99)
        yield Figure("Their 99th percentile", slowest, "ms", at_most=250)
        first = folder / "first.json"
        first.write_bytes(subprocess.check_output([ARENA, "verify", url, "--json"]))
        by_url = ("commit", url, "builtin:momentum", "--name", "ada")
        yield Figure("`commit URL`", min(process(ARENA, *by_url)[0] for _ in range(2)), "s", 1)
        whole, resumed = (
            process(ARENA, "verify", url, *more)[0] for more in ([], ["--resume", first])
        )
        note = f"{len(answers):,} old commitments and 2 new; {whole:.2f} s without it"
        yield Figure("`verify URL --resume`", resumed, "s", note=note)
