"""The model, engine and level that made a database, for whatever is derived from it."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from schemas.errors import InputError
from schemas.model_card import UNKNOWN_LEVEL
from screen.database.query import collect
from screen.models.folder import SHIPPED_MODELS, Model

if TYPE_CHECKING:
    from screen.database.reader import Database


def model_of(database: "Database", named: str | Path | None) -> Model:
    """The model that the user names, or else the database's own. Imported DFT has the default."""
    wanted = database.manifest.model_hash
    if named is not None or wanted is None:
        return Model(named)
    for folder in sorted(SHIPPED_MODELS.iterdir()):
        if (model := Model(folder)).hash == wanted:
            return model
    raise InputError(
        f"{database.folder} was made by a model that is not shipped ({wanted[:12]}): "
        "name its folder with --model"
    )


def engine_and_level(database: "Database") -> tuple[str, str]:
    """For imported DFT: the default engine, and the level of most rows."""
    rows = database.table.select("source", pl.col("level").fill_null(UNKNOWN_LEVEL))
    source, level = collect(rows.head(1)).row(0)
    if source != "dft":
        return source, level
    return "mlp", collect(rows.select(pl.col("level").mode().min())).item()
