"""Telling the host, through a webhook, when a window gets stuck and when it goes on again."""

from arena.core import http
from arena.core.models import Json
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import next_step, stuck


class Alerts:
    def __init__(self, league: LeagueReader, url: str) -> None:
        self._league, self._url = league, url
        self._told: dict[str, str | None] = {}

    def send_due(self) -> None:
        """Raise OSError if the webhook fails. The next call then tries again."""
        windows, now = self._league.refresh().windows, self._league.now()
        for name, window in windows.items():
            if (reason := stuck(window, now)) != self._told.get(name):
                step = next_step(window, now) if reason else None
                commands = step.commands if step else []
                news = f"is stuck. {reason}" if reason else "is no longer stuck."
                text = "\n".join([f"{self._league.title}: window {name} {news}", *commands])
                facts = {"league": self._league.title, "window": name, "stuck": reason}
                self._post(facts | {"commands": commands, "text": text})
                self._told[name] = reason

    def _post(self, message: Json) -> None:
        try:
            with (
                http.client(timeout=20) as client,
                http.stream(client, "POST", self._url, json=message) as reply,
            ):
                if not reply.is_success:
                    raise OSError(f"the webhook answered {reply.status_code}")
        except http.Busy as busy:
            raise OSError(f"the webhook {busy}") from None
