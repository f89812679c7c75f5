"""Write a sweep's summary, tables, page and images."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from pathlib import Path

from pydantic_core import to_json

from arena.core import tables
from arena.core.columns import Column
from arena.core.extras import require
from arena.ledger.files import write_file
from arena.llm.replies import Prompt
from arena.tracks.portfolio import figures, pipeline, scoring
from arena.tracks.portfolio.builtin import built_in
from arena.tracks.portfolio.material import Material
from arena.tracks.portfolio.plan import Plan
from arena.tracks.portfolio.prompts import prompt
from arena.tracks.portfolio.records import records
from arena.tracks.portfolio.results import RANKING_COLUMNS, Results
from arena.tracks.portfolio.rules import PROFILES
from arena.tracks.portfolio.snapshot import Turn
from arena.tracks.portfolio.stages import Answer
from arena.tracks.portfolio.track import TRACK
from arena.web import pages
from arena.web.charts import Chart

_IMAGE_KINDS = ("png", "svg", "pdf")
_HERE = Path(__file__).parent
_NAME = Column("name", "Agent", "")


def write_reports(results: Results, images: str | None = None) -> None:
    """Write all into the run's folder. `images` is png, svg or pdf.

    Images that the folder already has are drawn again, so that none shows earlier figures.
    """
    folder = results.plan.folder
    write_file(folder / "summary.json", to_json(results.to_json(), indent=1, inf_nan_mode="null"))
    for name, table in records(results).items():
        write_file(folder / f"{name}.parquet", tables.to_parquet(table))
    sections = {section: dict(charts) for section, charts in _sections(results)}
    write_file(folder / "report.html", _page(results, sections).encode())
    _write_images(folder / "figures", sections, images)


def title(plan: Plan) -> str:
    return f"Portfolios on {'a synthetic market' if plan.is_synthetic else plan.data.name}"


def _write_images(
    folder: Path, sections: Mapping[str, Mapping[str, Chart]], asked: str | None
) -> None:
    stems = (*PROFILES, "stages", "questions", "market")
    earlier = {p for s in stems for kind in _IMAGE_KINDS for p in folder.glob(f"{s}-*.{kind}")}
    for kind in {path.suffix[1:] for path in earlier} | ({asked} if asked else set()):
        require("matplotlib", "plot")
        for section, charts in sections.items():
            for name, chart in charts.items():
                write_file(path := folder / f"{section}-{name}.{kind}", chart.image(kind))
                earlier.discard(path)
    for path in earlier:
        path.unlink()


def _sections(results: Results) -> Iterator[tuple[str, figures.Named]]:
    for profile in results.pooled:
        yield profile, figures.investor(results, profile)
    yield "stages", figures.stages(results)
    if results.questions:
        yield "questions", figures.questions(results.questions["breakdown"])
    yield "market", figures.market(results.plan)


def _page(results: Results, sections: Mapping[str, Mapping[str, Chart]]) -> str:
    return pages.render(
        _HERE / "report.html",
        title=title(results.plan),
        results=results,
        plan=results.plan,
        charts=sections,
        investors=PROFILES,
        track=TRACK,
        ranking_columns=(Column("place", "Place", "d"), _NAME, *RANKING_COLUMNS),
        detail_columns=(_NAME, scoring.UNUSABLE, *scoring.STAGE_COLUMNS, *scoring.METRIC_COLUMNS),
        prompts=_first_prompts(next(iter(results.plan.materials.values()))),
    )


def _first_prompts(material: Material) -> dict[str, Prompt]:
    """Return what the mock model would be asked at the first rebalance."""
    mock, prompts = built_in("mock", material.seed), {}

    def listen(stage: str, turn: Turn) -> Answer | None:
        if stage in prompts:
            return None
        prompts[stage] = prompt(stage, turn)
        return mock(stage, turn)

    pipeline.run(nullcontext(listen), material)
    return prompts
