"""Render a page in the one look: a single HTML file with no script and no outside request.

Keep a template beside your module, and pass its path:

    html = pages.render(Path(__file__).with_name("report.html"), title="Backtest", rows=rows)
    target.write_text(html, encoding="utf-8")

    {% extends "base.html" %}
    {% import "macros.html" as ui %}
    {% block lede %}One sentence under the title.{% endblock %}
    {% block content %}
      {% call ui.notice("pass", "Pass") %}The verdict in words.{% endcall %}
      {% call ui.tiles() %}{{ ui.tile("Sharpe", sharpe | number(".2f"), "a year") }}{% endcall %}
      {% call ui.section("Board", "A note.") %}{{ ui.board(rows, columns, gates) }}{% endcall %}
      <div class="columns">{{ one_chart }}{{ another_chart }}</div>
    {% endblock %}

`base.html` needs `title`, and has the blocks `kicker` (above the title), `lede`, `content` and
`footer`. `templates/macros.html` describes each macro, and `arena.web.charts` the charts. The
filter `number(format)` writes a figure with a true minus sign, and a dash for None or NaN;
`counted(noun)` gives "1 bar" or "2,520 bars", `moment` a UTC time, and `code` a hash or a key.

Every value is escaped, and an undefined name is an error. The content security policy admits only
the one stylesheet, so `style` attributes have no effect. These classes are there to be used:
`columns` (side by side where there is room), `muted`, `small`, `prose` (a readable line length)
and `verbatim` (a `pre` that wraps).
"""

import shlex
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, FunctionLoader, StrictUndefined
from markupsafe import Markup

from arena.core.times import show
from arena.sim.wording import counted
from arena.web.numbers import number

if TYPE_CHECKING:
    from arena.core.columns import Column

_HERE = Path(__file__).parent


class _Templates(Environment):
    def join_path(self, template: str, parent: str) -> str:
        """Let a template name the one beside it as `./NAME`."""
        return str(Path(parent).parent / template) if template.startswith("./") else template


def render(template: Path | str, **context: Any) -> str:
    """Fill the template at a path, or the one of that name in this package."""
    name = str(template.resolve()) if isinstance(template, Path) else template
    return _environment().get_template(name).render(context)


@cache
def stylesheet() -> str:
    return (_HERE / "style.css").read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    by_path = FunctionLoader(lambda path: Path(path).read_text(encoding="utf-8"))
    environment = _Templates(
        loader=ChoiceLoader([FileSystemLoader(_HERE / "templates"), by_path]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number=number, counted=counted, moment=show, code=_code, cells=_cells, quoted=shlex.quote
    )
    environment.globals["stylesheet"] = Markup(stylesheet())
    environment.globals["style_hash"] = b64encode(sha256(stylesheet().encode()).digest()).decode()
    return environment


def _code(text: str) -> Markup:
    return Markup("<code>{}</code>").format(text)


def _cells(row: Mapping[str, Any], columns: Sequence["Column"]) -> Markup:
    """Write a row's figures. A large site has millions, too many for a template's loop."""
    texts = (escape(number(column.value(row), column.format)) for column in columns)
    return Markup("".join(f"<td>{text}</td>" for text in texts))
