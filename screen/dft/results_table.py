"""The Parquet table that keeps each finished calculation."""

from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from schemas.errors import InputError
from schemas.references import DFT_RESULT_COLUMNS
from screen.dft.tasks import Task
from screen.files.saving import replacing


class ResultsTable:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".parquet":
            raise InputError(f"{path}: name a .parquet file for the results")
        self._path = path

    def read(self) -> pl.DataFrame:
        if not self._path.exists():
            return pl.DataFrame(schema=DFT_RESULT_COLUMNS)
        try:
            table = pl.read_parquet(self._path, glob=False)
        except pl.exceptions.PolarsError:
            table = pl.DataFrame()
        if table.schema != DFT_RESULT_COLUMNS:
            raise InputError(
                f"{self._path} is not a table of dft results, and is never overwritten"
            )
        return table

    def rows_for(self, tasks: list[Task]) -> list[dict[str, Any] | None]:
        """Each task's stored answer. A full spectrum also answers a task for dipoles only."""
        rows = {
            (r["structure_key"], r["charge"], r["dipoles_only"]): r for r in self.read().to_dicts()
        }
        found = []
        for task in tasks:
            full = rows.get((task.structure_key, task.charge, False))
            own = rows.get((task.structure_key, task.charge, task.dipoles_only))
            found.append(full if full and full["status"] == "ok" else own)
        return found

    def add(self, row: dict[str, Any]) -> None:
        """Read, add and replace under a lock, so that two jobs on one table lose nothing."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(self._path.with_name(f".{self._path.name}.lock")),
            replacing(self._path) as partial,
        ):
            table = pl.concat([self.read(), pl.DataFrame([row], DFT_RESULT_COLUMNS)])
            table.unique(
                ["structure_key", "charge", "dipoles_only"], keep="last", maintain_order=True
            ).write_parquet(partial)
