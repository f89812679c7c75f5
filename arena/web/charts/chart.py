"""A chart is laid out once. Its markup and its image both show that layout."""

from typing import Any

from markupsafe import Markup

from arena.core.extras import require
from arena.web.pages import render


class Chart(Markup):
    """Markup for a page, which can also be had as a file."""

    kind: str
    layout: dict[str, Any]

    def image(self, format: str) -> bytes:
        """Return it as png, svg or pdf."""
        require("matplotlib", "plot")
        from arena.web.charts import images

        return images.of_chart(self.kind, self.layout, format)


def chart(kind: str, **layout: Any) -> Chart:
    made = Chart(render(f"charts/{kind}.html", **layout))
    made.kind, made.layout = kind, layout
    return made
