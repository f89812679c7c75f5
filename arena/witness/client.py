"""Ask a witness for its cosignature, or an authority for a timestamp.

Each call raises OSError if nobody answers, and ValueError if the answer is a refusal or is false.
No word of an answer gets into a message.
"""

import json
import re
import time
from dataclasses import dataclass

import httpx

from arena.ledger import Checkpoint, Reader, VerificationError, notes
from arena.witness import stamps

TIMEOUT_SECONDS = 3
MAX_REPLY_BYTES = 64 << 10
_REFUSALS = {
    403: "it does not know this league's present key: its operator must add that",
    404: "it does not follow this league: its operator must add the league's key",
    422: "it has cosigned another history of this league",
}


def cosignature(
    client: httpx.Client, url: str, key: str, log: Reader, head: Checkpoint, known_size: int
) -> str:
    """Return a witness's line for `head`. `known_size` is what it is thought to have seen."""
    call = _Call(client, url.rstrip("/"), log, known_size)
    status, reply = call.add_checkpoint(head)
    if status == 403:
        call.hand_over()
        status, reply = call.add_checkpoint(head)
    if status == 409:
        raise ValueError(f"it has cosigned {call.size} events, and this copy has {head.size}")
    if status != 200:
        raise ValueError(_REFUSALS.get(status, f"it answered {status}"))
    try:
        line = notes.line_by(head.note + reply.decode(), key, notes.COSIGNATURE)
        notes.check_cosignature(head.note + line, key)
    except (VerificationError, ValueError):
        raise ValueError("its answer is not signed by the key that the rules give") from None
    return line


def timestamp(client: httpx.Client, url: str, head: Checkpoint) -> bytes:
    """Return an RFC 3161 reply for the text of `head`."""
    status, reply = _post(client, url, stamps.request(head.text), "application/timestamp-query")
    if status != 200:
        raise ValueError(f"it answered {status}")
    return reply


@dataclass
class _Call:
    client: httpx.Client
    url: str
    log: Reader
    size: int

    def add_checkpoint(self, checkpoint: Checkpoint) -> tuple[int, bytes]:
        # Anyone may show a witness a newer checkpoint, so its size can move between two tries.
        for _ in range(3):
            old = min(self.size, checkpoint.size)
            proof = map(notes.to_base64, self.log.consistency_proof(old, checkpoint.size))
            body = "\n".join([f"old {old}", *proof, "", checkpoint.note])
            status, reply = _post(self.client, f"{self.url}/add-checkpoint", body.encode())
            if status != 409 or not re.fullmatch(rb"[0-9]{1,19}\n", reply):
                # The first edition of the protocol answers a fork of the same size with 409.
                return 422 if status == 409 else status, reply
            self.size = int(reply)
            if self.size > checkpoint.size:
                break
        return status, reply

    def hand_over(self) -> None:
        """Take the witness through each change of key. It refuses those that it is past."""
        for receipt in self.log.handovers():
            if self.add_checkpoint(notes.parse_checkpoint(receipt.checkpoint))[0] == 200:
                body = json.dumps(receipt.to_json()).encode()
                _post(self.client, f"{self.url}/rotate-key", body, "application/json")


def _post(
    client: httpx.Client, url: str, body: bytes, kind: str = "text/plain"
) -> tuple[int, bytes]:
    headers = {"Content-Type": kind, "Accept-Encoding": "identity"}
    content, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    try:
        with client.stream(
            "POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS
        ) as reply:
            for piece in reply.iter_raw():
                content += piece
                if len(content) > MAX_REPLY_BYTES or time.monotonic() > deadline:
                    raise OSError("its answer is too long or too slow")
            return reply.status_code, content
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError(f"it did not answer ({type(error).__name__})") from None
