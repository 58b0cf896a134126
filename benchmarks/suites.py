"""Running the benchmarks by name, into a folder of results."""

import os
import tempfile
from pathlib import Path

from benchmarks.papers.results import Results
from benchmarks.workspace import Workspace
from schemas.errors import InputError, refuse_options
from screen.formats.saving import save_tables
from screen.support.progress import Report, silent

SUITES = (
    "timing",
    "throughput",
    "physics",
    "gpu",
    "scaling",
    "commands",
    "explorer",
    "streaming",
    "training",
    "accuracy",
    "isomers",
    "observations",
    "mixtures",
)
DEFAULT_SUITES = ("throughput", "scaling", "commands")
_N_MIXTURES = 50


def run_suites(
    names: list[str],
    out: Path,
    scale: float = 1.0,
    dft: bool = False,
    report: Report = silent,
    overwrite: bool = False,
) -> Results:
    """Large inputs live in the results folder while it runs: up to 12 GB."""
    if unknown := set(names) - set(SUITES):
        raise InputError(f"there is no benchmark {unknown.pop()}: choose from {', '.join(SUITES)}")
    if "timing" not in names:
        refuse_options("goes with the timing benchmark", dft=dft)
    data = Path(os.environ.get("PAHSCREEN_DATA", ""))
    for name in {"accuracy", "isomers", "observations", "mixtures"} & set(names):
        if not (data / "dft_spectra.parquet").exists():
            raise InputError(f"{name} needs the reference data: set PAHSCREEN_DATA to its folder")
    results = Results(out, f"benchmarks at scale {scale}", overwrite)
    with tempfile.TemporaryDirectory(dir=results.work) as folder:
        workspace = Workspace(Path(folder).resolve(), scale, report)
        for name in (name for name in SUITES if name in names):
            for title, table in _run(name, workspace, results, dft, data).items():
                results.add_table(title, table)
    return results


def _run(name: str, workspace: Workspace, results: Results, dft: bool, data: Path) -> dict:
    from benchmarks import (
        accuracy,
        commands,
        explorer,
        gpu,
        isomers,
        mixtures,
        observations,
        physics,
        scaling,
        throughput,
        timing,
        training,
    )

    if name == "timing":
        tables, figure = timing.timing(workspace, dft)
        results.add_figure("timing", figure)
        save_tables([tables.pop("timing")], results.output("timing.parquet"))
        return tables
    if name == "accuracy":
        return accuracy.accuracy(data)
    if name == "explorer":
        observed, _ = commands.simulated_observations(workspace.database("small"), workspace)
        return explorer.explore(workspace.database("million"), observed)
    if name == "isomers":
        return isomers.isomers(data)
    if name == "observations":
        return observations.observations(data / "observed")
    if name == "mixtures":
        count = max(2, round(_N_MIXTURES * workspace.scale))
        return {name: mixtures.known_mixtures(data, count, workspace.report)}
    suites = (
        throughput.throughput,
        physics.physics,
        gpu.gpu,
        scaling.scaling,
        scaling.streaming,
        commands.commands,
        training.training,
    )
    return {suite.__name__: suite for suite in suites}[name](workspace)
