"""What the driver and every worker know about a running job."""

import io
from dataclasses import dataclass

import polars as pl

from schemas.job import Job
from screen.database.folder import Folder
from screen.engines.domain import Coverage
from screen.pipeline.libraries.library import Library


@dataclass(frozen=True)
class Context:
    job: Job
    library: Library
    # None where the spectra come with the library, and no model is asked.
    coverage: Coverage | None
    level: str | None
    model_hash: str | None
    rows_per_shard: int
    folder: Folder
    # This run's own folder, so that workers left over from a killed run cannot disturb it.
    work: Folder

    def put(self, kind: str, index: int, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer, compression="lz4")
        self.work.write(f"{kind}-{index}.arrow", buffer.getbuffer())

    def get(self, kind: str, index: int) -> pl.DataFrame:
        return pl.read_ipc(self.work.read(f"{kind}-{index}.arrow"))
