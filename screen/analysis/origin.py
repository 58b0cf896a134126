"""The model, engine and level that made a database, for whatever is derived from it."""

from pathlib import Path

import polars as pl

from schemas.engines import DEFAULT_ENGINE, DFT
from schemas.errors import InputError
from schemas.model_card import UNKNOWN_LEVEL
from screen.database.query import collect
from screen.database.reader import Reader
from screen.engines.model import SHIPPED_MODELS, Model


def model_of(database: Reader, named: str | Path | None) -> Model:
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


def engine_and_level(database: Reader) -> tuple[str, str]:
    """For imported DFT: the default engine, and the level of most rows."""
    level = pl.col("level").fill_null(UNKNOWN_LEVEL)
    if database.engine == DFT:
        return DEFAULT_ENGINE, collect(database.table.select(level.mode().min())).item()
    return database.engine, collect(database.table.select(level).head(1)).item()
