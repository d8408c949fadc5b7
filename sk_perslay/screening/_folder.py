"""The folder of a screen, which no reader takes for finished until it is."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

# Its name makes every reader of the folder try it, and fail, since it is no Parquet file.
_MARKER = "UNFINISHED.parquet"
_ADVICE = "This screen is unfinished. Run the same call again to resume it."
_DONE = re.compile(r"part\.(\d+)\.(\w+)\.done")


def content_of(rows: Any) -> str:
    """Hash the rows of a partition."""
    return hashlib.sha256(rows.astype(object).map(repr).to_csv().encode(errors="replace")).hexdigest()[:20]


@dataclass
class Folder:
    """``files`` is a file system of fsspec. Until the end, a part's name holds the hash of its input.

    ``job`` is the hash of the model and the arguments.
    """

    files: Any
    path: str
    job: str

    def _is_claimed(self) -> bool:
        marker = f"{self.path}/{_MARKER}"
        return self.files.exists(marker) and json.loads(self.files.cat_file(marker))["job"] == self.job

    def _names(self) -> list[str]:
        self.files.invalidate_cache()
        paths = self.files.ls(self.path, detail=False) if self.files.exists(self.path) else []
        return [path.rsplit("/", 1)[-1] for path in paths]

    def done(self) -> dict[int, str]:
        """Map each finished partition to the hash of its input."""
        return {int(found[1]): found[2] for found in map(_DONE.fullmatch, self._names()) if found}

    def begin(self) -> None:
        """Claim the folder for this job, or go on with it."""
        names, marker = self._names(), f"{self.path}/{_MARKER}"
        if names and _MARKER not in names:
            raise FileExistsError(f"{self.path} is not empty. Give a new folder, so that no results mix.")
        if set(names) <= {_MARKER}:
            self.files.makedirs(self.path, exist_ok=True)
            self.files.pipe_file(marker, json.dumps({"note": _ADVICE, "job": self.job}).encode())
        elif not self._is_claimed():
            raise self.foreign("another model, other arguments or another library")

    def foreign(self, difference: str) -> FileExistsError:
        return FileExistsError(
            f"{self.path} is not empty: it holds an unfinished screen of {difference}. Resume that one, "
            "delete it, or give a new folder."
        )

    def check_shared(self, worker: str) -> None:
        if not self._is_claimed():
            raise FileNotFoundError(
                f"The worker {worker} does not see the folder {self.path}. Give one that all machines "
                "share, such as a network drive or a URL."
            )

    def _write(self, table: Any, name: str) -> None:
        import pyarrow.parquet as pq

        draft = f"{self.path}/{uuid4().hex}.draft"
        with self.files.open(draft, "wb") as file:
            pq.write_table(table, file)
        self.files.mv(draft, f"{self.path}/{name}")

    def save(self, number: int, content: str, rows: Any) -> None:
        import pyarrow as pa

        self._write(pa.Table.from_pandas(rows, preserve_index=True), f"part.{number}.{content}.done")

    def finish(self) -> None:
        """Give all parts one schema and their final names. A part cannot tell the type of an empty column."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        done = self.done()
        paths = {number: f"{self.path}/part.{number}.{done[number]}.done" for number in sorted(done)}
        schemas = {number: pq.read_schema(path, filesystem=self.files) for number, path in paths.items()}
        schema = pa.unify_schemas(list(schemas.values()), promote_options="permissive")
        for number, path in paths.items():
            name = f"part.{number:0{len(str(max(done)))}}.parquet"  # So that any reader keeps the order.
            if schemas[number] == schema:
                self.files.mv(path, f"{self.path}/{name}")
            else:
                self._write(pq.read_table(path, filesystem=self.files).cast(schema), name)
        for name in self._names():
            if name.endswith((".done", ".draft")):
                self.files.rm(f"{self.path}/{name}")
        self.files.rm(f"{self.path}/{_MARKER}")
