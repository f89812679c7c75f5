"""Real witnesses and a real timestamp authority on loopback.

    with witness_process(tmp_path / "w1", "one") as one, timestamp_authority(tmp_path / "t") as tsa:
        host = new_league(folder, witnesses=[one.rule], timestamp_url=tsa.url)
        one.follow(host.log.key)
        ...
        arena("verify", folder, "--witness", one.key, "--tsa-root", tsa.root)

They tell the real time, so they do not go with the `clock` fixture.
"""

import json
import os
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

from arena.witness.record import Witness
from tests.support import ARENA, need


@dataclass
class RunningWitness:
    url: str
    record: Witness
    process: subprocess.Popen | None = None

    @property
    def key(self):
        return self.record.key

    @property
    def rule(self):
        """Its item in the rule `witnesses`."""
        return {"url": self.url, "key": self.key}

    def follow(self, league_key):
        self.record.follow(league_key)


@contextmanager
def witness_process(home, name="witness", port=0):
    """Run `arena witness` with a home of its own. The same home brings the same witness back."""
    with patch.dict(os.environ, ARENA_HOME=str(home)):
        record = Witness(name)
        command = [ARENA, "witness", "--name", name, "--port", str(port), "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    with process:
        try:
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line == "}\n":
                    break
            yield RunningWitness(json.loads("".join(lines))["url"], record, process)
        finally:
            process.kill()


@contextmanager
def listening(handler):
    """Serve an `http.server` handler from a thread, and yield the URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def next_due(state, now):
    """Return when `attest` next has work, or None if only a new event can bring any."""
    from arena.league.host.attestation import _debts

    due = min((time for _, time in _debts(state)), default=None)
    return due and max(due, now)


def answering(answer):
    """Answer each POST with the status and bytes that `answer(path, body)` returns."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return listening(Handler)


@dataclass
class Authority:
    url: str
    root: Path  # the PEM file that verifiers pin


@contextmanager
def timestamp_authority(folder):
    """Run an RFC 3161 authority whose stamps `openssl ts` makes."""
    folder.mkdir(parents=True, exist_ok=True)
    program, one_at_a_time = need("openssl"), threading.Lock()

    def openssl(arguments):
        command = [program, *arguments.split()]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout

    def stamp(_, query):
        with one_at_a_time:
            (folder / "query").write_bytes(query)
            signer = "-signer tsa.pem -inkey tsa.key -chain root.pem"
            return 200, openssl(f"ts -reply -config tsa.cnf -section t {signer} -queryfile query")

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30"
    openssl(f"{new} -subj /CN=root -keyout root.key -out root.pem")
    openssl(
        f"{new} -subj /CN=tsa -keyout tsa.key -out tsa.pem -CA root.pem -CAkey root.key"
        " -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=critical,timeStamping"
    )
    (folder / "tsa.cnf").write_text(
        "[t]\nserial=serial\nsigner_digest=sha256\ndefault_policy=1.2.3.4\n"
        "digests=sha256\ness_cert_id_alg=sha256\n"
    )
    with answering(stamp) as url:
        yield Authority(url, folder / "root.pem")
