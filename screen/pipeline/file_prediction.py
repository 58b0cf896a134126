"""Spectra for a user's file, block by block, in this process."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from schemas.columns import USER_PREFIX
from schemas.engines import DEFAULT_ENGINE, EngineChoice
from schemas.job import parse_charges
from screen.engines.model import Model
from screen.engines.prediction import predict_rows
from screen.formats.molecules.rows import Rows
from screen.pipeline import charge_sets
from screen.pipeline.libraries.user_file import UserFile
from screen.pipeline.plan import user_values
from screen.pipeline.survey import assign_charges, omitted_reasons
from screen.spectra.spectra import Spectra


@dataclass(frozen=True, repr=False)
class PredictedBlock:
    """`rows` has the file's line and columns for each spectrum. `left_out` has line and reason."""

    spectra: Spectra
    rows: pl.DataFrame
    left_out: pl.DataFrame

    def __repr__(self) -> str:
        return f"<PredictedBlock: {len(self.spectra):,} spectra, {len(self.left_out):,} left out>"


def predict_file(
    path: str | Path,
    charges: int | list[int] | None = None,
    engine: EngineChoice = DEFAULT_ENGINE,
    level: str | None = None,
    model: str | Path | None = None,
    device: str = "cpu",
    smiles_column: str | None = None,
    charge_column: str | None = None,
) -> Iterator[PredictedBlock]:
    """Yield the spectra of a file of molecules, block by block, with the rows that are left out.

    Each row gets its own charge, or else the given `charges`, or else 0. Duplicates are kept.
    `smiles_column` and `charge_column` name the file's columns. The rest is as for `predict`.
    """
    chosen = Model(model)
    library = UserFile(Path(path), smiles_column, charge_column)
    coverage = chosen.coverage(engine)
    given = None if charges is None else parse_charges(charges)
    for block, columns in _with_all_columns(library.blocks()):
        frame, molecules = library.candidates(block)
        is_read = frame["reason"].is_null().to_numpy()
        groups = np.zeros(len(frame), np.int64)
        groups[is_read] = molecules["groups"]
        frame, masks, omitted = assign_charges(frame, groups, coverage, given, default=[0])
        molecule_of_row, row_charges = charge_sets.expand(masks[is_read])
        partly = omitted_reasons(coverage, groups, omitted * (masks > 0))
        left_out = [
            frame.select("input_line", "reason").drop_nulls(),
            partly.select(
                input_line=pl.lit(frame["input_line"]).gather("position"), reason="reason"
            ),
        ]
        yield PredictedBlock(
            predict_rows(molecules, molecule_of_row, row_charges, chosen, engine, level, device),
            frame.filter(is_read).select("input_line", *user_values(frame, columns))[
                molecule_of_row
            ],
            pl.concat(left_out).sort("input_line", maintain_order=True),
        )


def _with_all_columns(blocks: Iterator[Rows]) -> Iterator[tuple[Rows, dict[str, pl.DataType]]]:
    """Each block with the user's columns of the whole file, which is read only once.

    Any SDF or XYZ record can bring a new field, so their blocks wait on disk until all are known.
    """
    columns: dict[str, pl.DataType] = {}
    waiting = []
    with tempfile.TemporaryDirectory(prefix="pahscreen-") as folder:
        for number, block in enumerate(blocks):
            columns |= block.frame.select(pl.selectors.starts_with(USER_PREFIX)).schema
            if block.to_smiles is None:
                yield block, columns
                continue
            path = Path(folder, f"{number}.arrow")
            block.frame.write_ipc(path, compression="lz4")
            waiting.append((replace(block, frame=block.frame.clear()), path))
        for block, path in waiting:
            yield replace(block, frame=pl.read_ipc(path.read_bytes())), columns
