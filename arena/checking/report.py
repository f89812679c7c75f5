"""What a check returns: its findings, which show themselves as text, JSON or a page."""

from dataclasses import asdict
from typing import Any

from arena.checking import words
from arena.checking.results import Findings, Result


class Report(Findings):
    def __repr__(self) -> str:
        return words.summary(self)

    def to_json(self) -> dict[str, Any]:
        def explained(result: Result) -> dict[str, Any]:
            return vars(result) | {"explanation": " ".join(words.explain(result))}

        sweep = self.sweep and vars(self.sweep) | {"best": explained(self.sweep.best)}
        return {
            "results": list(map(explained, self.results)),
            "sweep": sweep,
            "reading": asdict(self.reading) | {"subtracted": self.hurdle or None},
        }

    def to_html(self) -> str:
        """Return the tearsheet: one page with no script and no outside request."""
        from arena.checking import tearsheet

        return tearsheet.render(self)
