"""Who is asking, on the routes that answer only an entrant.

The header `arena-entrant` is `KEY SECONDS SIGNATURE`. The key signs `arena-request-v1`, the
league's id, the route and those Unix seconds, one to a line.
"""

from dataclasses import dataclass

from fastapi import HTTPException, Request
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

from arena.league.host.host import Host
from arena.league.protocol.window import Window
from arena.server.admission import membership

FRESH_SECONDS = 300


@dataclass(frozen=True)
class Caller:
    key: str
    invitation: str | None
    address: str

    @classmethod
    def of(cls, request: Request, route: str, host: Host) -> "Caller":
        try:
            key, seconds, signature = request.headers.get("arena-entrant", "").split(" ")
            signer = VerifyKey(bytes.fromhex(key))
            message = f"arena-request-v1\n{host.state.id}\n{route}\n{seconds}"
            signer.verify(message.encode(), bytes.fromhex(signature))
            fresh = abs(int(seconds) - int(host.now().timestamp())) <= FRESH_SECONDS
        except (CryptoError, ValueError):
            fresh = False
        if not fresh:
            raise HTTPException(401, "sign the header `arena-entrant`, with the server's time")
        invitation = request.headers.get("authorization", "").removeprefix("Bearer ")
        address = request.client.host if request.client else ""
        return cls(bytes(signer).hex(), invitation or None, address)

    def admitted(self, host: Host, window: Window) -> str:
        """Return what the caller's quotas are counted under, or raise ForbiddenError.

        Keys are free, so until an invitation is used up, it is the invitation.
        """
        joining = membership(host.vault.get, window, self.key, self.invitation)
        return str(self.invitation) if joining else self.key
