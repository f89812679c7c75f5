"""A file of a Kaggle dataset, read as prices, documents or macro series."""

from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import pyarrow as pa

from arena.datasets.collect.collector import Collector, Missing, Refused
from arena.sim.panel.known import documents_table, macro_table, read_documents, read_macro
from arena.sim.reading import read_prices


class Kaggle(Collector):
    title = "Kaggle"
    home = "https://www.kaggle.com"
    terms = "Each dataset has its own licence: see its page."
    name_pattern, example = r"[\w-]+/[\w-]+(/\w[^/\\:]*)*", "OWNER/DATASET/FILE.csv"
    contents = ("prices", "documents", "macro")
    bar_lengths = ()  # a file has its own
    pause = 1.0

    def spelling(self, name: str) -> str:
        return name.removeprefix(f"{self.home}/datasets/")

    def collect(self, name: str) -> pa.Table:
        with TemporaryDirectory() as folder:
            path = Path(folder, Path(name).name)
            path.write_bytes(self._download(name))
            try:
                return self._read(path)
            except ValueError as error:
                raise ValueError(
                    f"{error}. It was read as {self.content}: --as chooses another kind, "
                    f"and {self.example} one file of several"
                ) from None

    def _read(self, path: Path) -> pa.Table:
        options = self.request.options
        if self.content == "prices":
            return read_prices(path, options).market.to_table()
        if self.content == "macro":
            return macro_table(read_macro(path, options))
        return documents_table(read_documents(path, options))

    def _download(self, name: str) -> bytes:
        owner, dataset, *file = name.split("/", 2)
        path = "/".join(quote(part, safe="") for part in (owner, dataset, *file))
        try:
            return self.get(
                f"{self.address}/api/v1/datasets/download/{path}", headers=self._login()
            )
        except Refused as refusal:
            if refusal.status == 404:
                raise Missing("no such dataset or file") from None
            if refusal.status in (401, 403):
                raise ValueError(
                    f"Kaggle answered {refusal.status} for {name}: check the name, and set "
                    "KAGGLE_API_TOKEN to the token of an account that may read it"
                ) from None
            raise

    def _login(self) -> dict[str, str]:
        """Public datasets need none."""
        if token := self.secret("KAGGLE_API_TOKEN"):
            return {"Authorization": f"Bearer {token}"}
        if key := self.secret("KAGGLE_KEY"):
            pair = f"{self.secret('KAGGLE_USERNAME')}:{key}"
            return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
        return {}
