"""A whole track in one file: guess each close, and be scored by the mean miss."""

import pyarrow as pa

from arena.contest.methods import AddedRule
from arena.contest.track import HouseAgent, Run, Track
from arena.core.columns import Column
from arena.core.dataset import Dataset
from arena.core.models import Model
from arena.datasets.loading import load_dataset
from arena.entries import Entry
from arena.scoring.field import Scores


class Rules(Model):
    worst_miss: float = 100.0
    least_guesses: int = 2


class Guessing(Track):
    rules_model = Rules
    added_rules = (AddedRule("least_guesses", since=2, before=0),)
    tables = ("bonus", "fine")
    runs_code = False
    generators = ("dice",)
    gates = {"accuracy": "The mean miss is within the rule `worst_miss`."}  # noqa: RUF012
    columns = (Column("score", "Score"), Column("guesses", "Guesses", "d"))

    def load(self, source, rules, secret):
        if source == "dice":
            return Dataset(pa.table({"close": list(map(float, secret[:8]))}), source, "generated")
        loaded = load_dataset(source)
        return Dataset(loaded.market.to_table(), loaded.name, loaded.origin)

    def admit(self, entry, rules):
        if entry.kind == "builtin" and not entry.spec.isdigit():
            raise ValueError("a built-in guess is a whole number")

    def house(self, rules):
        return {"zero": HouseAgent(Entry("builtin", "0"))}

    def prepare(self, setting):
        sums = {name: sum(table["amount"].to_pylist()) for name, table in setting.tables.items()}
        shift = sums.get("bonus", 0) - sums.get("fine", 0)
        return [close + shift for close in setting.data["close"].to_pylist()]

    def run(self, name, entry, material, conditions):
        guess = entry.files[entry.spec].decode() if entry.kind == "code" else entry.spec or "0"
        if not guess.isdigit():
            return Run(None, "invalid_decision", f"{guess!r} is no number")
        return Run(pa.table({"guess": [float(guess)] * len(material)}))

    def replay(self, trajectories, material):
        guesses = (trajectory["guess"].to_pylist() for trajectory in trajectories)
        misses = ([abs(a - b) for a, b in zip(each, material, strict=True)] for each in guesses)
        return [pa.table({"miss": each}) for each in misses]

    def score(self, field, rules):
        rows = []
        for who in field.competitors:
            misses = [miss for table in who.outcomes.values() for miss in table["miss"].to_pylist()]
            score = -sum(misses) / len(misses) if misses else None
            good = not who.failures and score is not None and -score <= rules.worst_miss
            good = good and len(misses) >= rules.least_guesses
            verdict = {"eligible": good, "failed_gates": [] if good else ["accuracy"]}
            facts = {"guesses": len(misses), "trials": field.commitments, "since": who.windows[0]}
            if self.method >= 2:
                facts["largest_miss"] = max(misses, default=None)
            rows.append({"name": who.name, "role": who.role, "score": score, **verdict, **facts})
        rows.sort(key=lambda row: (not row["eligible"], -(row["score"] or 0), row["name"]))
        return Scores([r | {"rank": n if r["eligible"] else None} for n, r in enumerate(rows, 1)])

    def explain(self, row):
        return ["It missed by too much."]


TRACK = Guessing()
