"""The questions T1 to T7 as part of a sweep. The exam track asks and marks them."""

from collections.abc import Mapping

from arena.core.models import Json
from arena.llm.client import Client
from arena.sim.panel.known import Known
from arena.sim.panel.preparation import splits
from arena.tracks.exam.exams import Exam, ask, saved_replies
from arena.tracks.exam.questions.portfolio.sampling import chosen, sample
from arena.tracks.exam.questions.portfolio.scene import Panel, Wording
from arena.tracks.exam.report import write_reports
from arena.tracks.portfolio.plan import Plan


def paper(plan: Plan) -> Exam | None:
    """Return the questions, if the config asks for them and names a model to answer."""
    if not (plan.config.run_qa and plan.endpoints):
        return None
    settings, seed = plan.config.qa, plan.config.seed.encode()
    wording = Wording(restricted=settings.info_level == "restricted")
    known = Known() if plan.config.mask else plan.known
    panel = Panel(plan.data.market, plan.classes, known, wording)
    days = splits(panel.times)[settings.split]
    cases = [
        question.case()
        for template in chosen(settings.templates)
        for question in sample(panel, template, days, settings.max_pairs_per_template, seed)
    ]
    return Exam.parse({"cases": cases, "models": plan.endpoints, "origin": plan.data.name}, "qa")


def examine(plan: Plan, exam: Exam, clients: Mapping[str, Client]) -> Json:
    """Have `clients` answer what they have not yet. Return scores, and a card for each template."""
    folder = plan.folder / "questions"
    ask(exam, folder, clients, plan.config.workers)
    summary = write_reports(exam, folder, saved_replies(exam, folder))
    cards = {case.task: {"prompt": case.prompt, "key": case.expected} for case in exam.cases}
    return {key: summary[key] for key in ("rows", "breakdown", "errors")} | {"cards": cards}
