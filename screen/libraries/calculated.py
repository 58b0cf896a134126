"""Imported DFT spectra, stored as they are, so that every command works on them too."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from screen.files.rows import ROWS_PER_BLOCK, Rows, text_frame
from screen.libraries.user_file import UserFile
from screen.references.table import References
from screen.spectra import Prediction


class Calculated(UserFile):
    """A training table's rows. No model is asked, so they need not be in any model's domain."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, only_pahs=False)

    def blocks(self) -> Iterator[Rows]:
        references = References.read([self._path])
        table = references.frame
        reason = (
            pl.when(pl.col("kind") != "dft")
            .then(pl.lit("a laboratory spectrum, not DFT"))
            .when(pl.col("low").is_null())
            .then(pl.lit("has dipole derivatives and no spectrum"))
        )
        reasons = table.select(reason).to_series()
        frame = text_frame(
            range(1, len(table) + 1),
            table["smiles"],
            reasons,
            table["charge", "source", "source_id"],
        )
        shares, totals = references.on_grid
        frame = frame.with_columns(
            *table["level", "absolute", "wavenumbers", "intensities"],
            shares=pl.Series(shares),
            totals=pl.Series(np.nan_to_num(totals, nan=1)),
        )
        return (Rows(block, ["charge"]) for block in frame.iter_slices(ROWS_PER_BLOCK))

    def stored_spectra(self, candidates: pl.DataFrame) -> tuple[Prediction, pl.Series]:
        lists = (candidates[name].fill_null([]) for name in ("wavenumbers", "intensities"))
        arrays = {name: candidates[name].to_numpy() for name in ("shares", "totals", "absolute")}
        prediction = Prediction(
            **arrays,
            expected_error=np.full(len(candidates), np.nan, np.float32),
            lines=[(a.to_numpy(), b.to_numpy()) for a, b in zip(*lists, strict=True)],
        )
        return prediction, candidates["level"]
