"""Whole jobs against the two baselines, and where the time goes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import screen
from benchmarks import measure
from benchmarks.baselines import Baseline
from benchmarks.workspace import Workspace
from schemas.convention import DEFAULT_LEVEL
from schemas.engines import MLP
from schemas.limits import CHARGES
from screen.database.spectra_store import encode_shard, quantise
from screen.engines.devices import one_thread
from screen.engines.loading import load_engine
from screen.engines.model import Model
from screen.spectra.bands import band_columns
from screen.structures.bonding import find_bonding
from screen.structures.canonical import canonicalise, structure_keys
from screen.structures.checks import require_smiles
from screen.structures.ecfp import ecfp_counts
from screen.structures.perron import perron_roots
from screen.structures.smiles_writer import write_smiles
from screen.structures.topology import count_topology
from screen.support.allocation import count_cpus

_BASELINE_MOLECULES = 2048
_BATCH = 1024
_PAPER_BATCH_MOLECULES = 8


def throughput(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """The baselines run on one core, and are credited with perfect use of all of them.

    The batched one also runs on all cores at once, as the job does.
    """
    workspace.run("small")
    rows = []
    stages = []
    for name in ("million", "file", "sampled", "compact", "isomers", "derivatives"):
        measured = workspace.run(name)
        smiles = workspace.random_smiles(name, min(_BASELINE_MOLECULES, workspace.million))
        with one_thread():
            baseline = Baseline(smiles)
            baseline.batched(smiles[:64])
            by_stage = _batched_stages(baseline, smiles)
            dense = (
                measure.best_of(partial(baseline.dense, smiles[:_PAPER_BATCH_MOLECULES]), 5)
                / _PAPER_BATCH_MOLECULES
            )
            ours = _our_stages(smiles) if name in ("million", "sampled") else {}
        n_molecules = screen.open(workspace.database(name)).summary.n_molecules
        cpu_per_molecule = measured.seconds * count_cpus() / n_molecules
        side_by_side = _batched_on_every_core(smiles, workspace.folder / "baseline.smi")
        rows.append(
            {
                "job": name,
                "molecules": n_molecules,
                "mean_carbons": require_smiles(smiles).molecules["n_carbon"].mean(),
                "seconds": measured.seconds,
                "peak_mb": measured.total_mb,
                "disk_gb": measure.folder_gb(workspace.database(name)),
                "batched_ms": 1e3 * sum(by_stage.values()),
                "batched_on_all_cores_ms": 1e3 * side_by_side,
                "paper_ms": 1e3 * dense,
                "times_batched": sum(by_stage.values()) / cpu_per_molecule,
                "times_batched_on_all_cores": side_by_side / cpu_per_molecule,
                "times_paper": dense / cpu_per_molecule,
            }
        )
        for who, seconds in (("baseline", by_stage if ours else {}), ("pahscreen", ours)):
            stages += [
                {"job": name, "code": who, "stage": s, "microseconds": 1e6 * t}
                for s, t in seconds.items()
            ]
        if name != "million":
            workspace.remove(name)
    return {"throughput": pl.DataFrame(rows), "stages": pl.DataFrame(stages)}


def _batched_on_every_core(smiles: list[str], path: Path) -> float:
    """Seconds a molecule on each core. That is more than alone where cores share a processor."""
    path.write_text("\n".join(smiles))
    code = f"from benchmarks.throughput import print_batched_seconds as run; run({str(path)!r})"
    with ThreadPoolExecutor(count_cpus()) as threads:
        runs = threads.map(measure.python, [code] * count_cpus())
        return float(np.mean([float(run.output) for run in runs]))


def print_batched_seconds(path: str) -> None:
    smiles = Path(path).read_text().split()
    with one_thread():
        baseline = Baseline(smiles)
        baseline.batched(smiles[:64])
        print(np.median([sum(_batched_stages(baseline, smiles).values()) for _ in range(3)]))


def _batched_stages(baseline: Baseline, smiles: list[str]) -> dict[str, float]:
    """Seconds for each molecule."""
    firsts = range(0, len(smiles), _BATCH)
    parts = [baseline.batched(smiles[first : first + _BATCH]) for first in firsts]
    return (pl.DataFrame(parts).sum() / len(smiles)).row(0, named=True)


def _our_stages(smiles: list[str]) -> dict[str, float]:
    """Seconds for each molecule in four charges."""
    molecules = require_smiles(smiles).molecules
    skeletons = molecules.skeletons
    bonding = molecules.bonding
    engine = load_engine(Model(), MLP)
    rows = np.repeat(np.arange(len(smiles)), len(CHARGES))
    charges = np.tile(CHARGES, len(smiles))
    found = engine.predict(molecules, rows, charges, DEFAULT_LEVEL)
    work: dict[str, Any] = {
        "parse (files only)": lambda: require_smiles(smiles),
        "canonical order and key": lambda: structure_keys(
            canonicalise(skeletons.starts, skeletons.atoms)
        ),
        "descriptors and SMILES": lambda: (
            count_topology(skeletons, find_bonding(skeletons)),
            write_smiles(skeletons, bonding),
        ),
        "Perron root": lambda: perron_roots(skeletons),
        "fingerprint": lambda: ecfp_counts(skeletons),
        "network and expected error": lambda: engine.predict(
            molecules, rows, charges, DEFAULT_LEVEL
        ),
        "cascade and bands": lambda: band_columns(found),
        "compression": lambda: encode_shard(0, 32768, quantise(found.shares), found.totals),
    }
    seconds = {stage: measure.best_of(step) / len(smiles) for stage, step in work.items()}
    seconds["network and expected error"] -= seconds["fingerprint"]
    return seconds
