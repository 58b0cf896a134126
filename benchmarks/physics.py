"""The physics engine's speed: a whole job against the paper's way, and its growth with size."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks import measure
from benchmarks.baselines import Baseline
from benchmarks.workspace import Workspace
from schemas.engines import PHYSICS
from schemas.limits import CHARGES
from screen.engines.devices import one_thread
from screen.engines.model import Model
from screen.engines.prediction import predict_rows
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler
from screen.support.allocation import count_cpus

_JOB_MOLECULES = 20_000
_BASELINE_MOLECULES = 2048
_PAPER_BATCH_MOLECULES = 8
_MOLECULES_BY_CARBONS = {20: 512, 47: 256, 100: 32, 200: 8}


def physics(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """The job's time is that of the whole command, and counts once for every core."""
    drawn = workspace.random_smiles("million", workspace.count(_JOB_MOLECULES))
    smiles = list(dict.fromkeys(drawn))
    path = workspace.folder / "physics.smi"
    path.write_text("\n".join(smiles))
    workspace.jobs[PHYSICS] = ["--input", path, "--engine", PHYSICS]
    measured = workspace.run(PHYSICS)
    job_ms = 1e3 * measured.seconds * count_cpus() / (len(smiles) * len(CHARGES))
    with one_thread():
        dense = partial(
            Baseline(smiles[:_BASELINE_MOLECULES]).dense, smiles[:_PAPER_BATCH_MOLECULES]
        )
        paper_ms = 1e3 * measure.best_of(dense, 5) / (_PAPER_BATCH_MOLECULES * len(CHARGES))
    job = {
        "molecules": len(smiles),
        "seconds": measured.seconds,
        "peak_mb": measured.total_mb,
        "disk_gb": measure.folder_gb(workspace.database(PHYSICS)),
        "ms_a_spectrum": job_ms,
        "paper_ms": paper_ms,
        "times_paper": paper_ms / job_ms,
    }
    sizes = [
        {
            "n_carbon": n_carbon,
            "ms_a_spectrum": _milliseconds(n_carbon, max(1, round(count * workspace.scale))),
        }
        for n_carbon, count in _MOLECULES_BY_CARBONS.items()
    ]
    return {"physics": pl.DataFrame([job]), "physics-sizes": pl.DataFrame(sizes)}


def _milliseconds(n_carbon: int, count: int) -> float:
    """For each spectrum, on one core, of molecules in four charges."""
    molecules = Molecules(Sampler(9, (n_carbon, n_carbon)).draw(np.arange(count))[0])
    rows = np.repeat(np.arange(len(molecules)), len(CHARGES))
    charges = np.tile(CHARGES, len(molecules))
    work = partial(predict_rows, molecules, rows, charges, Model(), PHYSICS, None)
    return 1e3 * measure.best_of(work, 2) / len(rows)
