"""The model, engine and level that made a database, for whatever is derived from it."""

from pathlib import Path

import polars as pl

from schemas.engines import AUTO, DFT
from schemas.errors import InputError
from schemas.model_card import UNKNOWN_LEVEL
from screen.database.query import collect
from screen.database.reader import Reader
from screen.engines.model import SHIPPED_MODELS, Model

# The models of version 0.1.0, each with the one that has taken its place.
_ONCE_SHIPPED = {
    "8b8bea36e8d2b25cd0322efa81a80570abdb4355bc20ecc4440e6565b75e63d3": "default",
    "ab268283dffae62c8e59a30118584a1dc48960b7bb370feea45ff3f099835a95": "held-out",
}


def model_of(database: Reader, named: str | Path | None) -> Model:
    """The model that the user names, or else the database's own. Imported DFT has the default."""
    wanted = database.manifest.model_hash
    if named is not None or wanted is None:
        return Model(named)
    if wanted in _ONCE_SHIPPED:
        return Model(_ONCE_SHIPPED[wanted])
    for folder in sorted(SHIPPED_MODELS.iterdir()):
        if (model := Model(folder)).hash == wanted:
            return model
    maker = "several models, or by one" if "merge" in database.manifest.job else "a model"
    raise InputError(
        f"{database.folder} was made by {maker} that is not shipped ({wanted[:12]}): "
        "name its folder with --model"
    )


def engine_and_level(database: Reader) -> tuple[str, str]:
    """The engine that made every predicted row, or else auto, and the level of most rows."""
    kinds = database.table.group_by("source", pl.col("level").fill_null(UNKNOWN_LEVEL)).len()
    counts = collect(kinds)
    engines = set(counts["source"]) - {DFT}
    levels = counts.group_by("level").agg(pl.sum("len")).sort(-pl.col("len").cast(int), "level")
    return engines.pop() if len(engines) == 1 else AUTO, levels["level"][0]
