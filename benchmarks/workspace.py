"""The large inputs that benchmarks share. Each is made once, by the command that is measured."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

import screen
from benchmarks import measure
from screen.support.progress import Report

_CIRCUMCORONENE = (
    "c1cc2cc3ccc4cc5ccc6cc7ccc8cc9ccc%10cc%11ccc%12cc1c1c2c2c3c4c3c5c6c4c7c8c5c9c%10c6c%11c%12c1"
    "c1c2c3c4c5c61"
)


class Workspace:
    """`scale` shrinks every large input, for a quick check that the benchmarks run."""

    def __init__(self, folder: Path, scale: float, report: Report) -> None:
        self.folder = folder
        self.scale = scale
        self.report = report
        self.million = self.count(1_000_000)
        self.jobs: dict[str, list[object]] = {
            "small": ["--sample", 500, "--carbons", "20:120", "--seed", 77],
            "million": ["--max-hexagons", 13, "--limit", self.million],
            "sampled": ["--sample", self.million, "--carbons", "50:150", "--seed", 78],
            "compact": ["--max-hydrogens", 24, "--limit", self.million],
            "isomers": ["--formula", "C50H26", "--limit", self.count(408_785)],
            "derivatives": [
                *("--derivatives-of", _CIRCUMCORONENE, "--groups", "edge-nitrogen,methyl"),
                *("--max-substitutions", 5, "--limit", self.count(20_000)),
            ],
            "file": ["--input", folder / "million.smi"],
            "all": ["--max-hexagons", 13, "--limit", self.count(4_047_541)],
            "ten million": ["--max-hexagons", 14, "--limit", 10 * self.million, "--charges", 0],
        }

    def count(self, full: int) -> int:
        return max(100, round(full * self.scale))

    def run(self, name: str, *more: object) -> measure.Measured:
        """Run a job afresh."""
        if name == "file":
            self.smiles_file()
        self.remove(name)
        self.report(f"job {name}", 0, 1)
        measured = measure.pahscreen("run", *self.jobs[name], *more, "--out", self._path(name))
        self.report(f"job {name}", 1, 1)
        return measured

    def smiles_file(self) -> Path:
        """The million's molecules, shuffled, each with a name."""
        path = self.folder / "million.smi"
        if not path.exists():
            rows = screen.open(self.database("million")).query("charge = 0", "smiles, molecule_id")
            rows.sample(fraction=1, shuffle=True, seed=0).write_csv(
                path, separator=" ", include_header=False
            )
        return path

    def database(self, name: str) -> Path:
        if not self._path(name).exists():
            self.run(name)
        return self._path(name)

    def remove(self, name: str) -> None:
        shutil.rmtree(self._path(name), ignore_errors=True)

    def random_smiles(self, name: str, count: int) -> list[str]:
        database = screen.open(self.database(name))
        assert database.manifest.summary is not None
        rows = np.random.default_rng(0).integers(database.manifest.summary.n_spectra, size=count)
        return database.rows(pl.Series(rows), "smiles")["smiles"].to_list()

    def _path(self, name: str) -> Path:
        return self.folder / f"{name.replace(' ', '-')}.pahdb"
