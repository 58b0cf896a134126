"""The timing figure: seconds for one spectrum against the number of carbons, on one core."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from scipy import stats

import screen
from benchmarks import measure
from benchmarks.baselines import Baseline
from benchmarks.workspace import Workspace
from schemas.convention import DEFAULT_LEVEL
from schemas.engines import MLP, PHYSICS, EngineName
from screen.dft import OWN_TABLES, OWN_TESTS
from screen.engines.devices import one_thread
from screen.plots.style import PALETTE, panels, styled
from screen.structures.checks import require_smiles
from screen.structures.groups import GROUP_BIT
from screen.structures.molecules import Molecules
from screen.structures.sampling import Sampler

_CARBONS = (10, 16, 24, 36, 54, 80, 120, 180, 270, 400)
_N_SINGLES = 5
_BATCH = 500
# A batch for the physics engine has about so many carbons in all.
_PHYSICS_CARBONS = 6400
_DFT = "our DFT, B3LYP/6-31G*"
_PUBLISHED = "DFT, Gaussian 16 B3LYP/6-31G (BenzAI)"
# From the log of C36H16 that BenzAI publishes: optimisation, then frequencies, on one core.
_PUBLISHED_POINT = {"n_carbon": 36, "seconds": 11470.6 + 9910.7, "hardware": "not stated, one core"}


def timing(
    workspace: Workspace, measure_dft: bool = False
) -> tuple[dict[str, pl.DataFrame], Figure]:
    """Every curve starts from a SMILES, and gives one neutral spectrum."""
    sizes = _CARBONS if workspace.scale == 1 else _CARBONS[:4]
    smiles = {
        n: Molecules(Sampler(9, (n, n)).draw(np.arange(_BATCH))[0]).smiles.astype(str).tolist()
        for n in sizes
    }
    baseline = Baseline([text for texts in smiles.values() for text in texts[:100]])
    singles: dict[str, Callable[[list[str]], Any]] = {
        "paper's dense network, one at a time": partial(
            baseline.dense, n_charges=1, perron_root=False
        ),
        "physics engine, one at a time": partial(screen.predict, engine=PHYSICS),
        "our MLP, one at a time": partial(screen.predict, engine=MLP),
    }
    rows = []
    with one_thread():
        for done, (n_carbon, texts) in enumerate(smiles.items(), 1):
            seconds = {
                curve: np.median(
                    [measure.best_of(partial(single, [text]), 1) for text in texts[:_N_SINGLES]]
                )
                for curve, single in singles.items()
            }
            few = texts[: _PHYSICS_CARBONS // n_carbon]
            seconds["physics engine, in batches"] = _seconds_each(few, PHYSICS)
            seconds["our MLP, in batches"] = _seconds_each(texts, MLP)
            rows += [
                {"curve": curve, "n_carbon": n_carbon, "seconds": value}
                for curve, value in seconds.items()
            ]
            workspace.report("sizes", done, len(sizes))
    published = pl.DataFrame([{"curve": _PUBLISHED} | _PUBLISHED_POINT])
    points = pl.concat(
        [_dft_points(workspace, measure_dft), published, pl.DataFrame(rows)], how="diagonal_relaxed"
    )
    curves = points.filter(pl.col("curve") != _PUBLISHED).group_by("curve", maintain_order=True)
    exponents = pl.DataFrame([{"curve": curve} | _power_law(own) for (curve,), own in curves])
    return {"timing": points, "exponents": exponents}, _figure(points, exponents)


def _seconds_each(batch: list[str], engine: EngineName) -> float:
    return measure.best_of(partial(screen.predict, batch, engine=engine), 1) / len(batch)


def _dft_points(workspace: Workspace, measure_again: bool) -> pl.DataFrame:
    """Geometry, Hessian and intensities of neutral benzenoids."""
    runs = pl.concat(map(pl.read_parquet, (*OWN_TABLES, OWN_TESTS)), how="diagonal_relaxed")
    runs = runs.filter(status="ok", charge=0, dipoles_only=False, level=DEFAULT_LEVEL)
    groups = require_smiles(runs["smiles"].to_list(), only_pahs=False).molecules["groups"]
    runs = runs.filter(groups == GROUP_BIT["aromatic carbon"], multiplicity=1)
    if measure_again:
        from jobs.dft import run_dft
        from screen.dft.tasks import Request, make_tasks

        tasks = make_tasks([Request(smiles, level=DEFAULT_LEVEL) for smiles in runs["smiles"]])
        runs = run_dft(
            tasks, Path(workspace.folder, "dft.parquet"), workers=1, report=workspace.report
        )
    n_carbon = pl.Series(require_smiles(runs["smiles"].to_list()).molecules["n_carbon"])
    return runs.select(
        curve=pl.lit(_DFT), n_carbon=n_carbon, seconds="cpu_seconds", hardware="hardware"
    )


def _power_law(points: pl.DataFrame) -> dict[str, float]:
    """The exponent, with its 95% interval."""
    line = stats.linregress(points["n_carbon"].log(), points["seconds"].log())
    margin = stats.t.ppf(0.975, len(points) - 2) * line.stderr
    return {
        "exponent": line.slope,
        "from": line.slope - margin,
        "to": line.slope + margin,
        "log_factor": line.intercept,
    }


@styled
def _figure(points: pl.DataFrame, exponents: pl.DataFrame) -> Figure:
    figure, ((axes,),) = panels(1, 1, 8.2, 4.6)
    for law, colour in zip(
        exponents.iter_rows(named=True), (*PALETTE[1:6], PALETTE[0]), strict=True
    ):
        own = points.filter(curve=law["curve"]).sort("n_carbon")
        label = (
            f"{law['curve']}\nN$^{{{law['exponent']:.2f}}}$ (95%: "
            f"{law['from']:.2f} to {law['to']:.2f})"
        )
        axes.plot(own["n_carbon"], own["seconds"], "o-", ms=3.5, color=colour, label=label)
        if law["curve"] == _DFT:
            beyond = np.array([own["n_carbon"][-1], _CARBONS[-1]])
            axes.plot(
                beyond,
                np.exp(law["log_factor"]) * beyond ** law["exponent"],
                "--",
                color=colour,
                label="the same, extrapolated",
            )
            axes.plot(
                *points.filter(curve=_PUBLISHED)["n_carbon", "seconds"],
                "s",
                color="black",
                ms=5,
                label=_PUBLISHED,
            )
    for seconds, name in ((1e-3, "1 ms"), (1, "1 s"), (3600, "1 hour"), (30 * 86400, "1 month")):
        axes.axhline(seconds, color="#DDDDDD", lw=0.6, zorder=0)
        axes.annotate(
            name,
            (0.015, seconds),
            xycoords=("axes fraction", "data"),
            va="bottom",
            size=7,
            color="#777777",
        )
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="Carbon atoms, N",
        ylabel="Seconds for one spectrum, on one core",
    )
    axes.set_xticks([6, 10, 20, 50, 100, 200, 400])
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    figure.legend(loc="outside right center", labelspacing=1.1)
    return figure
