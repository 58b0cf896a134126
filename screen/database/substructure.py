"""Substructure search. Every unsaturated ring atom counts as aromatic, in radicals too."""

import re

import polars as pl
from rdkit import Chem, rdBase

from schemas.columns import ROW
from schemas.errors import InputError
from screen.database.reader import Reader
from screen.structures.aromatic import delocalised
from screen.support.progress import Report

_FIRST_BATCH = 1024
_LARGEST_BATCH = 262_144
# All hydrogens are on aromatic carbons, so all atoms are in aromatic rings.
_AROMATIC_HYDROGENS = pl.sum_horizontal("n_solo", "n_duo", "n_trio", "n_quartet", "n_quintet")
_IS_PLAIN = (_AROMATIC_HYDROGENS.eq(pl.col("n_hydrogen")) & pl.col("n_oxygen").eq(0)).alias("plain")
_TO_AROMATIC = str.maketrans("CN", "cn", "=")


def rows_with_substructure(
    database: Reader, rows: pl.Series, smarts: str, limit: int | None, report: Report
) -> pl.Series:
    """Keep the rows that match, in order, and stop as soon as there are `limit`."""
    with rdBase.BlockLogs():
        pattern = Chem.MolFromSmarts(smarts)
    if pattern is None or not pattern.GetNumAtoms():
        raise InputError(f"{smarts!r} is not a valid SMARTS")
    # Finding the rings takes longer than all the rest, and few patterns ask about them.
    needs_rings = bool(re.search(r"[Rrxk@]", smarts))

    def matches(smiles: str, plain: bool) -> bool:
        if not plain or "#" in smiles:
            return delocalised(smiles).HasSubstructMatch(pattern)
        molecule = Chem.MolFromSmiles(smiles.translate(_TO_AROMATIC), sanitize=False)
        molecule.UpdatePropertyCache(strict=False)
        if needs_rings:
            Chem.GetSymmSSSR(molecule)
        return molecule.HasSubstructMatch(pattern)

    found = rows.head(0)
    first = 0
    size = _FIRST_BATCH
    while first < len(rows) and (limit is None or len(found) < limit):
        report("rows searched", first, len(rows))
        batch = database.rows(rows.slice(first, size), [ROW, "smiles", _IS_PLAIN])
        hits = [
            smiles
            for smiles, plain in batch["smiles", "plain"].unique().iter_rows()
            if matches(smiles, plain)
        ]
        found.append(batch.filter(pl.col("smiles").is_in(hits))[ROW])
        first = first + size
        size = min(2 * size, _LARGEST_BATCH)
    return found[:limit]
