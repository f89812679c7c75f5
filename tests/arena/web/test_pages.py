import pytest
from jinja2 import UndefinedError

from arena.core.columns import Column
from arena.web import pages
from arena.web.charts import Line, plot
from tests.browser import browse, overflows

MARKUP = '"><img src=x onerror=alert(1)>'
TEMPLATE = """
{% extends "base.html" %}
{% import "macros.html" as ui %}
{% block content %}
{% call ui.section(title, title) %}{{ ui.board(rows, columns, gates) }}{% endcall %}
{% call ui.section(title) %}{{ ui.table(rows, columns) }}{% endcall %}
{{ ui.figures(rows[0], columns) }}
{% call ui.tiles() %}{{ ui.tile(title, title, title) }}{% endcall %}
{{ ui.facts({title: title | code}) }}{{ chart }}
{% endblock %}
"""


@pytest.fixture
def template(tmp_path):
    (tmp_path / "template.html").write_text(TEMPLATE)
    return tmp_path / "template.html"


def test_a_missing_value_is_an_error(template):
    with pytest.raises(UndefinedError, match="is undefined"):
        pages.render(template, title="Report")


def test_a_report_is_one_styled_file_in_which_text_stays_text(template, tmp_path):
    rows = [
        {"name": MARKUP, "rank": 1, "failed_gates": [], "score": 2.0, "note": MARKUP},
        {"name": "w" * 200, "rank": None, "failed_gates": ["b", "unlisted"], "score": -1.0},
        {
            "name": "crashed",
            "rank": None,
            "failed_gates": ["b"],
            "score": None,
            "reasons": [MARKUP],
        },
    ]
    html = pages.render(
        template,
        title=MARKUP,
        rows=rows,
        columns=[Column("score", "Score"), Column("note", MARKUP, "", MARKUP)],
        gates={"a": MARKUP, "b": "Always."},
        chart=plot("Profit", Line("w" * 200, [0, 1], [0, 1e9]), name_ends=True),
    )
    report = tmp_path / "report.html"
    report.write_text(html, encoding="utf-8")
    with browse() as page:
        page.goto(report.as_uri())
        assert page.inner_text("h1") == MARKUP
        assert not page.locator("img").count()
        assert "".join(page.locator("td.gate").all_inner_texts()) == "✓✓✓" + "✓✕✕" + "–✕–"

        def paper():
            return page.evaluate("getComputedStyle(document.body).backgroundColor")

        light = paper()
        page.emulate_media(color_scheme="dark")
        assert paper() != light
        page.emulate_media(media="print")
        assert paper() == "rgb(255, 255, 255)"

        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 375, "height": 800})
        assert not overflows(page)
        assert page.get_by_text("✕ unlisted").is_visible()
        tick = page.locator("text.y").last.bounding_box()
        assert tick["x"] >= 0 and tick["height"] >= 12


def test_a_script_that_slipped_in_does_not_run_and_fails_the_browser(tmp_path):
    html = pages.render("base.html", title="Report")
    report = tmp_path / "report.html"
    report.write_text(html.replace("<main>", "<main><script>document.title = 1</script>"))
    with pytest.raises(AssertionError, match="Content Security Policy"), browse() as page:
        page.goto(report.as_uri())
        title = page.title()
    assert title == "Report"
