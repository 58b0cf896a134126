"""The Parquet table that keeps each finished calculation."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from schemas.errors import InputError
from schemas.references import DFT_RESULT_COLUMNS
from screen.dft.tasks import Task
from screen.support.atomic import replacing

Row = dict[str, Any]
_TASK = ("structure_key", "charge", "level", "multiplicities_tried", "dipoles_only")
# Tables of version 0.1.0 lack these columns, which then get these values.
_ADDED_COLUMNS = {"hessian": pl.lit(None), "multiplicities_tried": pl.concat_list("multiplicity")}


def task_columns(task: Task) -> Row:
    return {
        "structure_key": task.structure_key,
        "smiles": task.smiles,
        "charge": task.charge,
        "level": task.level,
        "multiplicities_tried": list(task.multiplicities),
        "dipoles_only": task.dipoles_only,
    }


def failed_row(task: Task, reason: str) -> Row:
    multiplicity = task.multiplicities[0] if len(task.multiplicities) == 1 else None
    return task_columns(task) | {"multiplicity": multiplicity, "status": "failed", "reason": reason}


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
        if {*table.columns, *_ADDED_COLUMNS} != set(DFT_RESULT_COLUMNS):
            raise InputError(
                f"{self._path} is not a table of dft results, and is never overwritten"
            )
        missing = {name: value for name, value in _ADDED_COLUMNS.items() if name not in table}
        return table.with_columns(**missing).select(*DFT_RESULT_COLUMNS).cast(DFT_RESULT_COLUMNS)

    def rows_for(self, tasks: list[Task]) -> list[Row | None]:
        """Each task's stored answer, without its Hessian. A success goes before a failure."""
        by_state = defaultdict(list)
        for row in self.read().drop("hessian").sort(pl.col("status") != "ok").to_dicts():
            by_state[row["structure_key"], row["charge"], row["level"]].append(row)
        found = []
        for task in tasks:
            rows = by_state[task.structure_key, task.charge, task.level]
            found.append(next((row for row in rows if _answers(row, task)), None))
        return found

    def require_writable(self) -> None:
        """Fail before the first calculation, and not after it."""
        with self._lock():
            pass

    def add(self, row: Row) -> None:
        """Read, add and replace under a lock, so that two jobs on one table lose nothing."""
        with self._lock(), replacing(self._path) as partial:
            table = pl.concat([self.read(), pl.DataFrame([row], DFT_RESULT_COLUMNS)])
            table.unique(_TASK, keep="last", maintain_order=True).write_parquet(partial)

    def _lock(self) -> FileLock:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self._path.with_name(f".{self._path.name}.lock"))


def _answers(row: Row, task: Task) -> bool:
    """A full spectrum also answers for dipoles only, and a winning spin state for itself."""
    same_spins = tuple(row["multiplicities_tried"]) == task.multiplicities
    if row["status"] != "ok":
        return same_spins and row["dipoles_only"] == task.dipoles_only
    is_enough = task.dipoles_only or not row["dipoles_only"]
    return is_enough and (same_spins or (row["multiplicity"],) == task.multiplicities)
