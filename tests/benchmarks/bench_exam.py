"""The exam: concurrent calls, rescoring, and scorers on huge answers."""

import json
import multiprocessing
import time
from contextlib import contextmanager
from functools import partial

from arena.datasets.loading import load_dataset
from arena.llm.client import Client
from arena.llm.endpoints import Endpoint
from arena.llm.reading import visible
from arena.llm.replies import Prompt
from arena.tracks.exam.case_files import write_cases
from arena.tracks.exam.cases import Case
from arena.tracks.exam.exams import Exam, run_exam
from arena.tracks.exam.generators import Source, generate
from arena.tracks.exam.questions.source import DIMENSIONS
from arena.tracks.exam.rescoring import rescore
from tests.arena.tracks.exam.test_scorers import CASES
from tests.benchmarks.harness import Figure, process, seconds
from tests.model_server import ModelServer
from tests.support import ARENA

SCRAPS = ["[", "{}", "[1,", '"', "```", "(1", ",000", "9", "DIF= ", " ", "<think>", "a-1", "[x]"]
ITEM = '{"timestamp": "2031-03-04 03:00:00", "type": "EQH", "row": 4, "level": 52000},'


def measure(folder):
    yield from _calls(folder)
    yield from _rescoring(folder)
    yield from _huge_answers()


@contextmanager
def _serving(script):
    """Serve from another process, which shares no interpreter lock with the client."""
    server = ModelServer(script)
    child = multiprocessing.get_context("fork").Process(target=server.serve_forever)
    child.start()
    try:
        yield Endpoint(provider={"base_url": server.url}, model="scripted")
    finally:
        child.kill()
        server.server_close()


def _calls(folder):
    cases = [
        Case(id=f"q{n}", prompt=str(n), expected=n, scoring_method="numeric_tolerance")
        for n in range(1000)
    ]
    with _serving(lambda request: time.sleep(0.1) or request.prompt) as endpoint:
        Client(endpoint).ask(Prompt("Load the SDK."))
        exam = Exam(cases=cases, models={"echo": endpoint})
        runs = iter(range(2))
        took = seconds(
            lambda: run_exam(exam, folder / f"calls{next(runs)}", concurrency=50), repeat=2
        )
        job = "Exam: 1,000 calls of 100 ms, 50 at a time, each saved"
        yield Figure(job, took, "s", at_most=3, note="ideal 2 s")

        config = {"provider": {"base_url": endpoint.provider.base_url}, "models": ["echo"]}
        (folder / "exam.yaml").write_text(json.dumps(config))
        command = [ARENA, "exam", "run", "--config", "exam.yaml", "--concurrency", 50, "--cases"]
        times = []
        for count in (1, 1000):
            write_cases(folder / "cases.yaml", cases[:count])
            times.append(process(*command, "cases.yaml", cwd=folder)[0])
        start_up = times[0] - 0.1
        note = f"with its reports, less {start_up:.2g} s of start-up"
        yield Figure("The same by `arena exam run`", times[1] - start_up, "s", at_most=3, note=note)


def _rescoring(folder):
    market = load_dataset("stocks").market
    start = time.perf_counter()
    cases = generate(Source(market, b"bench"), list(DIMENSIONS))
    yield Figure("Exam: generate the 75 default questions", time.perf_counter() - start, "s")

    keys = {case.prompt: json.dumps(case.expected) for case in cases}
    run = folder / "rescored"
    with _serving(lambda request: keys[request.prompt]) as endpoint:
        exam = Exam(cases=cases, models={"knower": endpoint})
        run_exam(exam, run, concurrency=4)
    exam = exam.model_copy(update={"rounds": 134})
    exam.write(run)
    for slot in exam.slots():
        first = (run / slot.file).with_name("round_1.json")
        (run / slot.file).write_bytes(first.read_bytes())

    marking = seconds(lambda: [case.grade(keys[case.prompt]) for case in cases * 20])
    job = "Exam: mark full, right answers to the default questions"
    yield Figure(job, len(cases) * 20 / marking, "answers/s", at_least=10_000)
    whole = seconds(lambda: rescore(run), repeat=2)
    job = f"Rescore {exam.calls:,} of them from disk, with ranking and reports"
    yield Figure(job, exam.calls / whole, "answers/s", at_least=10_000)
    took, megabytes = process(ARENA, "exam", "rescore", run)
    yield Figure("The same by `arena exam rescore`", took, "s", note=f"{megabytes:.0f} MB")


def _huge_answers():
    """Ten times the text should take ten times as long, and never a hundred."""
    cases = {case.scoring_method: case for case in CASES}
    # The other scorers find their JSON just as smc_f1 does.
    readers = ("numeric_tolerance", "macd_tolerance", "binary", "checklist", "smc_f1")

    def timed(case, text):
        return seconds(lambda: case.scorer.mark(visible(text)), repeat=1)

    def slowest(size):
        items = f"[{ITEM * (size // len(ITEM))}1]"
        texts = [scrap * (size // len(scrap)) + "0" for scrap in SCRAPS]
        return max(
            *(timed(cases[name], text) for name in readers for text in texts),
            *(seconds(partial(case.grade, items), repeat=1) for case in cases.values()),
        )

    small, large = slowest(100_000), slowest(1_000_000)
    yield Figure("Exam: the slowest scorer on a hostile 1 MB answer", large, "s")
    yield Figure("The same, over the time for 100 kB", large / small, "×", at_most=20)
