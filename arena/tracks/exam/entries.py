"""An exam entry: `llm:PROVIDER/MODEL`, or a small file that adds a prompt."""

from pathlib import PurePosixPath

from pydantic import Field

from arena.core.models import Model
from arena.core.user_files import parse_toml
from arena.entries import Entry
from arena.llm.replies import Prompt
from arena.tracks.exam.cases import Case
from arena.tracks.exam.yaml_files import parse_yaml

MAX_ENTRY_BYTES = 64 << 10
_SUFFIXES = (".toml", ".yaml", ".yml", ".json")


class Candidate(Model):
    """It has no field for an address or a key: those are the host's to name."""

    provider: str = Field(pattern=r"^[^/]+$")
    model: str
    prompt: str = ""  # the system prompt of every question

    @property
    def reference(self) -> str:
        return f"{self.provider}/{self.model}"

    def question(self, case: Case) -> Prompt:
        return Prompt(case.prompt, self.prompt or case.system_prompt)


def read_candidate(entry: Entry) -> Candidate:
    if entry.kind == "llm" and not entry.files:
        provider, _, model = entry.spec.partition("/")
        return Candidate.parse({"provider": provider, "model": model}, f"llm:{entry.spec}")
    suffix = PurePosixPath(entry.spec).suffix.lower()
    if entry.kind != "code" or suffix not in _SUFFIXES:
        raise ValueError(
            "an exam entry is llm:PROVIDER/MODEL, or one TOML, YAML or JSON file with `provider`, "
            "`model` and `prompt`"
        )
    content = entry.files[entry.spec]
    if len(content) > MAX_ENTRY_BYTES:
        raise ValueError(f"{entry.spec} is over the limit of {MAX_ENTRY_BYTES >> 10} KiB")
    parse = parse_toml if suffix == ".toml" else parse_yaml
    return Candidate.parse(parse(content, entry.spec), entry.spec)
