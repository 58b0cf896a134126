"""SMILES lists, and the one-line names that structure files share with them."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl


def record_names(rows: pl.DataFrame) -> pl.Series:
    """The user's name, or else the id.

    A line break or $$$$ in a name would end its record, and XML forbids control characters.
    """
    name = (
        pl.col("user_name").cast(pl.String)
        if "user_name" in rows.columns
        else pl.lit(None, pl.String)
    )
    safe = name.str.replace_all(r"[\p{Cc}\u2028\u2029\ufffe\uffff]+", " ").str.replace_all(
        r"\${4,}", "$$"
    )
    return rows.select(pl.coalesce(safe, pl.format("molecule-{}", "molecule_id"))).to_series()


def write_smiles_list(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Each molecule once, whatever its charges."""
    written = pl.Series(dtype=pl.Int64)
    with path.open("wb") as file:
        for batch in batches:
            ids = pl.col("molecule_id")
            rows = batch.filter(ids.is_first_distinct(), ~ids.is_in(written.implode()))
            written.append(rows["molecule_id"])
            lines = pl.DataFrame([rows["smiles"], record_names(rows).alias("name")])
            lines.write_csv(file, include_header=False, separator="\t", quote_style="never")
