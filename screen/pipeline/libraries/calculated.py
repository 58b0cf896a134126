"""Imported DFT spectra, stored as they are, so that every command works on them too."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from schemas.engines import DFT
from schemas.model_card import UNKNOWN_LEVEL
from screen.formats.molecules.rows import ROWS_PER_BLOCK, Rows, text_frame
from screen.formats.references.table import References
from screen.pipeline.libraries.user_file import UserFile
from screen.spectra.spectra import Spectra
from screen.structures.molecules import Molecules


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
        frame = frame.with_columns(
            *table["level", "absolute", "wavenumbers", "intensities"],
            shares=pl.Series(references.spectra.shares),
            totals=pl.Series(references.spectra.totals),
        )
        return (Rows(block, ["charge"]) for block in frame.iter_slices(ROWS_PER_BLOCK))

    def stored_spectra(self, candidates: pl.DataFrame, molecules: Molecules) -> Spectra:
        lists = (candidates[name].fill_null([]) for name in ("wavenumbers", "intensities"))
        return Spectra(
            shares=candidates["shares"].to_numpy(),
            totals=candidates["totals"].to_numpy(),
            charge=candidates["stated_charge"].to_numpy(),
            absolute=candidates["absolute"].to_numpy(),
            expected_error=np.full(len(candidates), np.nan, np.float32),
            level=candidates["level"].fill_null(UNKNOWN_LEVEL).to_numpy(),
            source=np.broadcast_to(DFT, len(candidates)),
            model=None,
            molecules=molecules,
            molecule_of_row=np.arange(len(candidates)),
            lines=[(a.to_numpy(), b.to_numpy()) for a, b in zip(*lists, strict=True)],
        )
