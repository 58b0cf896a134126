"""A folder of an experiment's figures and tables."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from screen.formats.outputs import Output, require_unused_folder
from screen.formats.saving import save_tables
from screen.plots.style import save_figure

_MARK = ".pahscreen-results"


class Results:
    """`origin` identifies the experiment's input, as for any `Output`."""

    def __init__(self, folder: Path, origin: str, overwrite: bool = False) -> None:
        if not overwrite:
            require_unused_folder(folder, _MARK)
        self.folder = folder
        self.work = folder / _MARK
        self._origin = origin
        self._overwrite = overwrite
        self._stamps = self.work / "stamps"
        # An experiment is long, so a file that it would refuse at its end stops it now.
        for stamp in self._stamps.glob("[!.]*"):
            self.output(stamp.name).check()
        self.work.mkdir(parents=True, exist_ok=True)
        self.tables: dict[str, pl.DataFrame] = {}
        self.notes: list[str] = []

    def output(self, name: str) -> Output:
        return Output(self.folder / name, self._overwrite, self._origin, self._stamps)

    def add_figure(self, name: str, figure: Figure) -> None:
        save_figure(figure, self.output(f"{name}.png"))

    def add_table(self, name: str, table: pl.DataFrame) -> None:
        self.tables[name] = table.with_columns(pl.selectors.float().round_sig_figs(4))
        save_tables([self.tables[name]], self.output(f"{name}.csv"))
