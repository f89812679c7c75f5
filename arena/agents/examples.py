"""The working entries that an entrant starts from."""

from importlib.resources import files
from pathlib import Path

# A file, or a folder of them.
EXAMPLES = {
    "python": "trend.py",
    "javascript": "trend-js",
    "lightgbm": "ml",
    "forecast": "ranker.py",
    "prompt": "model.toml",
}


def write_example(name: Path, language: str) -> Path:
    """Write a file or a folder called `name`, and return its path."""
    example = files("arena.leagues") / "entries" / EXAMPLES[language]
    if suffix := Path(example.name).suffix:
        path = name if name.suffix == suffix else Path(f"{name}{suffix}")
        contents = {path: example}
    else:
        path = name.with_suffix("") if name.suffix == ".js" else name
        contents = {path / file.name: file for file in example.iterdir() if file.is_file()}
    if path.exists():
        raise ValueError(f"{path} already exists: choose another name")
    for file, example in contents.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(example.read_bytes())
    return path
