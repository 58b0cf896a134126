"""Cutting a surveyed library into shards, and accounting for what is left out."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from schemas.columns import OMITTED_CHARGE_COLUMNS, REJECTED_COLUMNS
from schemas.errors import InputError
from schemas.manifest import Summary
from screen.database import layout
from screen.database.writer import write_part
from screen.pipeline import charge_sets
from screen.pipeline.context import Context
from screen.pipeline.numbering import NumberedBlock, Numbering
from screen.pipeline.survey import CANDIDATES, Surveyed, omitted_reasons
from screen.structures.selection import select_diverse
from screen.support.arrays import Array
from screen.support.progress import Report

# The work file that lists a shard's rows: block, position in it, molecule_id and charge.
ORDER = "order"
_ROWS_PER_PART = 131_072


@dataclass
class Plan:
    summary: Summary
    user_columns: dict[str, pl.DataType]
    files: dict[str, str] = field(default_factory=dict)
    # A rough estimate for all shards, on one core.
    seconds: float = 0.0


def make_plan(context: Context, surveys: Iterator[Surveyed], report: Report) -> Plan:
    with tempfile.TemporaryDirectory(prefix="pahscreen-") as scratch:
        numbering = Numbering(context, Path(scratch))
        numbering.gather(surveys, report)
        chosen = _chosen_ids(context, numbering) if context.job.select else None
        planner = _Planner(context, numbering.user_columns)
        for block in numbering.blocks():
            planner.add(block, chosen)
    return planner.finish(numbering.cut_at())


def _chosen_ids(context: Context, numbering: Numbering) -> Array | None:
    parts = [
        block.facts.filter(block.is_first).select("perron_root", "size")
        for block in numbering.blocks()
    ]
    if not sum(map(len, parts)) or context.job.select is None:
        return None
    roots, sizes = (column.to_numpy() for column in pl.concat(parts))
    return select_diverse(roots, context.job.select, sizes, context.job.select_within)


class _Parts:
    """Takes frames, and hands on parts of a fixed number of rows."""

    def __init__(self, size: int, store: Callable[[int, pl.DataFrame], object]) -> None:
        self._size = size
        self._store = store
        self._waiting: list[pl.DataFrame] = []
        self._n_waiting = self.n_rows = 0

    def add(self, frame: pl.DataFrame) -> None:
        self._waiting.append(frame)
        self._n_waiting += len(frame)
        self.n_rows += len(frame)
        while self._n_waiting >= self._size:
            self.flush()

    def flush(self) -> None:
        if self._n_waiting:
            rows = pl.concat(self._waiting)
            self._store(
                (self.n_rows - self._n_waiting) // self._size, rows.head(self._size).rechunk()
            )
            self._waiting = [rows.slice(self._size)]
            self._n_waiting = len(self._waiting[0])


class _Planner:
    def __init__(self, context: Context, user_columns: dict[str, pl.DataType]) -> None:
        self._context = context
        self._plan = Plan(Summary(), user_columns)
        self._orders = _Parts(
            context.rows_per_shard, lambda index, rows: context.put(ORDER, index, rows)
        )
        self._rejected, self._omitted = map(self._table, (layout.REJECTED, layout.OMITTED_CHARGES))
        self._counts: Counter[str] = Counter()
        self._first_rejection = ""

    def _table(self, name: str) -> _Parts:
        folder = self._context.folder
        files = self._plan.files
        return _Parts(
            _ROWS_PER_PART, lambda index, rows: files.update(write_part(folder, name, index, rows))
        )

    def add(self, block: NumberedBlock, chosen: Array | None) -> None:
        kept = block.charges > 0
        if chosen is not None:
            kept &= np.isin(block.molecule_ids, chosen)
        positions, charges = charge_sets.expand(block.charges * kept)
        order = {
            "position": positions,
            "molecule_id": block.molecule_ids[positions],
            "charge": charges,
        }
        self._orders.add(pl.DataFrame(order).with_columns(block=block.index))
        self._counts.update(molecules=int((kept & block.is_first).sum()), screened=int(kept.sum()))
        self._plan.seconds += block.facts["seconds"].to_numpy()[positions].sum()
        self._add_omitted(block, kept)
        if self._context.library.has_rows and not kept.all():
            self._add_rejected(block, kept)

    def _add_omitted(self, block: NumberedBlock, kept: Array) -> None:
        omitted = block.facts["omitted"].to_numpy() * kept
        if omitted.any() and (coverage := self._context.coverage):
            rows = omitted_reasons(coverage, block.facts["groups"].to_numpy(), omitted)
            ids = pl.Series(block.molecule_ids[rows["position"].to_numpy()])
            self._omitted.add(rows.with_columns(molecule_id=ids).select(*OMITTED_CHARGE_COLUMNS))

    def _add_rejected(self, block: NumberedBlock, kept: Array) -> None:
        is_duplicate = pl.Series((block.molecule_ids >= 0) & (block.charges == 0))
        repeated = pl.when(is_duplicate).then(pl.Series(block.duplicate_of_line))
        rows = self._context.get(CANDIDATES, block.index).head(len(kept))
        rows = rows.with_columns(
            status=pl.when(is_duplicate).then(pl.lit("duplicate")).otherwise(pl.lit("rejected")),
            reason=pl.coalesce(
                "reason", pl.format("the same as line {}", repeated), pl.lit("not selected")
            ),
            duplicate_of_line=repeated,
        ).filter(~kept)
        self._counts.update(rows["status"])
        self._first_rejection = self._first_rejection or "line {}: {}".format(
            *rows["input_line", "reason"].row(0)
        )
        self._rejected.add(
            rows.select(*REJECTED_COLUMNS, *user_values(rows, self._plan.user_columns))
        )

    def finish(self, cut_at: tuple[str, int] | None) -> Plan:
        has_rows = self._context.library.has_rows
        counts = self._counts
        if not self._orders.n_rows:
            why = (
                f" ({counts['rejected']:,} rejected; {self._first_rejection})"
                if counts["rejected"]
                else ""
            )
            is_derived = self._context.job.derivatives_of is not None
            what = "no derivative can be screened" if is_derived else "the file has no usable row"
            raise InputError(what + why if has_rows else "no molecule passes the filters")
        for parts in (self._orders, self._rejected, self._omitted):
            parts.flush()
        self._plan.summary = Summary(
            n_molecules=counts["molecules"],
            n_spectra=self._orders.n_rows,
            n_omitted_charges=self._omitted.n_rows,
            n_screened=counts["screened"] if has_rows else None,
            n_duplicates=counts["duplicate"] if has_rows else None,
            n_rejected=counts["rejected"] if has_rows else None,
            cut_at=cut_at,
        )
        return self._plan


def user_values(rows: pl.DataFrame, user_columns: dict[str, pl.DataType]) -> list[pl.Expr]:
    """Every user column of the file. An SDF block can lack fields that others have."""
    return [
        pl.col(name) if name in rows.columns else pl.lit(None, dtype).alias(name)
        for name, dtype in user_columns.items()
    ]
