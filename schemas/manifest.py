"""manifest.json: what a database holds, how it was made, and which shards are finished."""

import json
from typing import Any

from schemas.validation import Record

FORMAT_NAME = "pahscreen-database"
FORMAT_VERSION = 2
KEY_VERSION = 1


class Summary(Record):
    """What the job's plan holds. Screened, duplicate and rejected rows are a file's."""

    n_molecules: int = 0
    n_spectra: int = 0
    n_omitted_charges: int = 0
    n_screened: int | None = None
    n_duplicates: int | None = None
    n_rejected: int | None = None
    # Where a limit ends an enumeration: the measure of size, and the first size that lacks some.
    cut_at: tuple[str, int] | None = None

    @property
    def counts(self) -> dict[str, Any]:
        return self.model_dump(exclude={"cut_at"})

    def described(self) -> dict[str, Any]:
        """As `run` and `info` print it."""
        if self.cut_at is None:
            return self.counts
        measure, size = self.cut_at
        sizes = f"up to {size - 1} {measure}; the limit cuts short those with {size}"
        none = "none; the limit cuts short the formula's isomers"
        return self.counts | {"complete_sizes": none if measure == "carbons" else sizes}


class Manifest(Record):
    format: str = FORMAT_NAME
    format_version: int = FORMAT_VERSION
    key_version: int = KEY_VERSION
    job: dict[str, Any]
    model_hash: str | None
    # This and `columns` are None in format 1.
    engine_hash: str | None = None
    frequency_convention: str
    band_windows_um: dict[str, tuple[float, float]]
    emission_energy_ev: float
    rows_per_shard: int
    complete: bool = False
    # None until the job has been planned.
    summary: Summary | None = None
    # The table's columns in order, with their Polars types. Every shard has exactly these.
    columns: dict[str, str] | None = None
    # Paths with their SHA-256: of the files outside shards, and of each finished shard's.
    files: dict[str, str] = {}
    shards: dict[int, dict[str, str]] = {}

    @property
    def n_shards(self) -> int:
        return -(-self.summary.n_spectra // self.rows_per_shard) if self.summary else 0

    @property
    def origin(self) -> str:
        """Equal for two databases only if the same job and model made them."""
        return json.dumps([self.job, self.model_hash], sort_keys=True)

    def checksums(self) -> dict[str, str]:
        """Every finished file, in shard order."""
        by_shard = (files for _, files in sorted(self.shards.items()))
        return self.files | {path: digest for files in by_shard for path, digest in files.items()}
