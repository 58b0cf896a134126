"""The same work on the processor and on a CUDA GPU."""

from functools import partial

import polars as pl

import screen
from benchmarks import measure
from benchmarks.workspace import Workspace
from schemas.engines import MLP, PHYSICS, EngineName
from screen.engines.devices import choose_device

_DEVICES = ("cpu", "cuda")
# The engine, the job whose molecules it gets, and how many.
_PREDICTIONS: tuple[tuple[EngineName, str, int], ...] = (
    (MLP, "million", 100_000),
    (PHYSICS, "million", 2048),
    (PHYSICS, "small", 256),
)


def gpu(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """Jobs are whole commands. Predictions are timed within a process that has made one."""
    choose_device("cuda")
    workspace.run("small")
    job = {"task": "job", "input": "million", "molecules": workspace.million}
    rows = [job | {each: workspace.run("million", "--device", each).seconds for each in _DEVICES}]
    for engine, name, count in _PREDICTIONS:
        smiles = workspace.random_smiles(name, workspace.count(count))
        predict = partial(screen.predict, smiles, engine=engine)
        seconds = {each: measure.best_of(partial(predict, device=each), 1) for each in _DEVICES}
        rows.append(
            {"task": f"predict, {engine}", "input": name, "molecules": len(smiles)} | seconds
        )
    return {"gpu": pl.DataFrame(rows).rename({each: f"{each}_seconds" for each in _DEVICES})}
