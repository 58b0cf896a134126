"""How memory and speed change with the size of a job, and with its workers."""

import shutil
import time

import numpy as np
import polars as pl
from scipy.stats import linregress

import screen
from benchmarks import measure
from benchmarks.workspace import Workspace
from jobs.screening import run
from schemas.job import load_job


def scaling(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """Memory and the driver's cost as jobs grow, and the gain from a second worker."""
    rows = []
    for name in ("million", "all", "ten million"):
        measured = workspace.run(name)
        database = workspace.database(name)
        manifest = screen.open(database).manifest
        assert manifest.summary is not None
        rows.append(
            {
                "job": name,
                "molecules": manifest.summary.n_molecules,
                "shards": manifest.n_shards,
                "seconds": measured.seconds,
                "peak_mb": measured.total_mb,
                "driver_mb": measured.own_mb,
                "driver_cpu_seconds": measured.own_cpu_seconds,
                "disk_gb": measure.folder_gb(database),
            }
        )
    workspace.remove("all")
    return {
        "scaling": pl.DataFrame(rows),
        "workers": pl.DataFrame([_steady_rate(workspace, n) for n in (1, 2)]),
    }


def streaming(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """Memory for the file of a million SMILES, and for ten copies of it in one file."""
    text = workspace.smiles_file().read_text()
    rows = []
    path = workspace.folder / "copies.smi"
    out = workspace.folder / "copies.pahdb"
    for copies in (1, 10):
        with path.open("w") as file:
            file.writelines([text] * copies)
        measured = measure.pahscreen("run", "--input", path, "--charges", 0, "--out", out)
        shutil.rmtree(out)
        rows.append(
            {
                "rows": copies * workspace.million,
                "peak_mb": measured.total_mb,
                "driver_mb": measured.own_mb,
            }
        )
    path.unlink()
    return {"streaming": pl.DataFrame(rows)}


def _steady_rate(workspace: Workspace, n_workers: int) -> dict[str, float]:
    """Spectra a second, without the first and last shards, which include starting and waiting."""
    marks: list[tuple[float, int]] = []

    def mark(stage: str, done: int, total: int | None) -> None:
        if stage == "spectra":
            marks.append((time.perf_counter(), done))

    out = workspace.folder / f"workers-{n_workers}.pahdb"
    library = {"sample": workspace.count(250_000), "carbons": "45:55"}
    run(load_job(None, **library, workers=n_workers, out=str(out)), mark)
    shutil.rmtree(out)
    steady = np.array(marks[4:-2] if len(marks) > 8 else marks)
    return {"workers": n_workers, "spectra_per_second": linregress(*steady.T).slope}
