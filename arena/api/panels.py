"""Folders that are made from daily prices: prepared for research, or with questions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.core.models import Json
from arena.datasets import loading
from arena.datasets.panels import prepared
from arena.sim.reading import ReadOptions


@dataclass(frozen=True)
class PanelFolder:
    """Each method writes it, and returns a summary with `data`, `notes` and `files`."""

    folder: Path
    source: str
    classes: Path | None
    macro: Sequence[Path]
    documents: Sequence[Path]
    seed: str
    force: bool
    options: ReadOptions

    def prepare(self) -> Json:
        loaded = loading.load_panel(self.source, self.seed.encode(), self.options)
        class_of = loading.load_classes(self.classes, loaded.market.symbols, self.options)
        known = loading.load_known(self.macro, self.documents, self.options)
        return self._write(loaded, *prepared.prepare(loaded, class_of, known))

    def questions(
        self, templates: Sequence[str], count: int, exam_count: int, named: bool, restricted: bool
    ) -> Json:
        from arena.tracks.exam.questions.portfolio.export import export
        from arena.tracks.exam.questions.portfolio.scene import Panel, Wording

        loaded = loading.load_panel(self.source, seed := self.seed.encode(), self.options)
        class_of = loading.classes_if_known(self.classes, loaded.market.symbols, self.options)
        known = loading.load_known(self.macro, self.documents, self.options)
        panel = Panel(loaded.market, class_of, known, Wording(named=named, restricted=restricted))
        return self._write(loaded, *export(panel, seed, templates, count, exam_count))

    def _write(
        self, loaded: loading.LoadedMarket, summary: Json, contents: Mapping[str, str | bytes]
    ) -> Json:
        inputs = [self.source, self.classes, *self.macro, *self.documents]
        files = prepared.write_folder(self.folder, contents, inputs, force=self.force)
        return summary | {"data": loaded.name, "notes": loaded.notes, "files": files}
