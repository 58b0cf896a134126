"""A folder of an experiment's figures and tables."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from schemas.errors import InputError
from screen.files.saving import replacing
from screen.plots.style import save_figure

_MARK = ".pahscreen-results"


class Results:
    """Only a folder that an experiment made is written to again."""

    def __init__(self, folder: Path) -> None:
        if (
            folder.exists()
            and not (folder / _MARK).exists()
            and (folder.is_file() or any(folder.iterdir()))
        ):
            raise InputError(f"{folder} exists, and is never overwritten: choose a new folder")
        self.folder, self.work = folder, folder / _MARK
        self.work.mkdir(parents=True, exist_ok=True)
        self.tables: dict[str, pl.DataFrame] = {}
        self.notes: list[str] = []

    def add_figure(self, name: str, figure: Figure) -> None:
        save_figure(figure, self.folder / f"{name}.png")

    def add_table(self, name: str, table: pl.DataFrame) -> None:
        self.tables[name] = table.with_columns(pl.selectors.float().round_sig_figs(4))
        with replacing(self.folder / f"{name}.csv") as partial:
            self.tables[name].write_csv(partial)
