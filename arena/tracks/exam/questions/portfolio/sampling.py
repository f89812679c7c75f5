"""Choosing the days to ask about, so that no constant answer does well."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from arena.core.models import Json, unknown
from arena.sim.panel import multiasset
from arena.sim.panel.known import Known
from arena.stats.draws import derive_seed
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions.portfolio.scene import LOOKBACK, Panel, Scene, Wording
from arena.tracks.exam.questions.portfolio.templates import TEMPLATES, Draft, template_of
from arena.tracks.exam.questions.source import Source
from arena.tracks.exam.results import grouped

DIMENSION = "portfolio"
_FEW, _TRIES = 5, 6  # so few questions balance only if they are chosen to; days tried for each


@dataclass(frozen=True)
class Question:
    template: str
    date: str
    regime: str
    symbols: list[str]
    context: str
    draft: Draft

    @property
    def id(self) -> str:
        return f"{DIMENSION}_{self.template}_{self.date}"

    def case(self) -> Case:
        draft = self.draft
        return Case(
            id=self.id,
            dimension=DIMENSION,
            prompt=f"{self.context}\n\n{draft.question}",
            expected=draft.expected,
            scoring_method=draft.scoring_method,
            scoring_params=draft.scoring_params,
            metadata={
                "task": self.template,
                "template": self.template,
                "market_regime": self.regime,
                "data_segment": self.date[:7],  # the days of a month share most of their data
            },
        )

    def record(self, split: str) -> Json:
        draft = self.draft
        return {
            "id": self.id,
            "template": self.template,
            "complexity": TEMPLATES[self.template].complexity,
            "split": split,
            "market_regime": self.regime,
            "assets": self.symbols,
            "decision_date": self.date,
            "context_summary": self.context,
            "question": draft.question,
            "answer": json.dumps(draft.answer),
            "answer_numeric": draft.expected if isinstance(draft.expected, float) else None,
            "explanation": draft.explanation,
            "metadata": {
                "scoring_method": draft.scoring_method,
                "scoring_params": draft.scoring_params,
                "expected": draft.expected,
            },
        }


def chosen(templates: Iterable[str]) -> list[str]:
    """Return the templates that a user names, or all of them."""
    names = list(dict.fromkeys(map(str.upper, templates)))
    if strange := [name for name in names if name not in TEMPLATES]:
        raise ValueError(unknown("template", strange[0], list(TEMPLATES)))
    return names or list(TEMPLATES)


def sample(panel: Panel, template: str, days: range, count: int, seed: bytes) -> list[Question]:
    """Return up to `count` questions on different `days`, by date, with their kinds in turn."""
    _, _, kind, horizon = template_of(template, panel.method)
    usable = range(max(days.start, LOOKBACK + 1), days.stop + 1 - horizon)
    scenes = sorted((scene_of(panel, template, day, seed) for day in usable), key=lambda s: s.seed)
    piles = [_asked(template, pile) for pile in grouped(scenes, kind).values()]
    in_turn: Iterator[Question] = filter(None, chain.from_iterable(zip_longest(*piles)))
    if count <= _FEW:
        in_turn = _apart_first(islice(in_turn, _FEW * _TRIES))
    return sorted(islice(in_turn, count), key=lambda question: question.date)


def scene_of(panel: Panel, template: str, day: int, seed: bytes) -> Scene:
    return Scene(panel, day, derive_seed(seed, template, panel.dates[day]))


def ask(template: str, scene: Scene) -> Question | None:
    if (draft := template_of(template, scene.panel.method).write(scene)) is None:
        return None
    panel = scene.panel
    symbols = [panel.symbols[asset.column] for asset in draft.assets]
    context = "\n".join([*scene.background(draft.assets), *draft.figures])
    regime = scene.regime(panel.benchmark)
    return Question(template, panel.dates[scene.day], regime, symbols, context, draft)


def portfolio_cases(source: Source) -> Iterator[Case]:
    """Yield an exam's questions. Only the synthetic market has classes."""
    market = source.market
    classes = multiasset.CLASSES if set(market.symbols) == set(multiasset.CLASSES) else {}
    panel = Panel(market, classes, Known(), Wording(), source.method)
    old = market.times[: source.first_new]
    days = range(int((panel.times <= old[-1]).sum()) if len(old) else 0, len(panel.times))
    require_history(days)
    for template in TEMPLATES:
        for question in sample(panel, template, days, source.segments, source.seed):
            yield question.case()


def require_history(days: range) -> None:
    if not days or days[-1] <= LOOKBACK:
        raise ValueError(
            f"portfolio questions need a scored day with {LOOKBACK + 1} trading days before it: "
            "give more prices"
        )


def _apart_first(questions: Iterable[Question]) -> Iterator[Question]:
    """Put off a question whose key is within the reach of an earlier one's.

    No constant answer then earns more than one question's marks.
    """
    taken: list[Question] = []
    put_off = []
    for question in questions:
        if any(_answers(question, other) or _answers(other, question) for other in taken):
            put_off.append(question)
        else:
            taken.append(question)
            yield question
    yield from put_off


def _answers(one: Question, other: Question) -> bool:
    has_reach = "reach" in other.draft.scoring_params
    return has_reach and bool(other.case().grade(json.dumps(one.draft.answer)).score)


def _asked(template: str, scenes: list[Scene]) -> Iterator[Question]:
    return filter(None, (ask(template, scene) for scene in scenes))
