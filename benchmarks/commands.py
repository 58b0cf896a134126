"""Each command and its Python equivalent, as whole processes, on small and large inputs."""

import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from astropy.io import fits

import screen
from benchmarks import measure
from benchmarks.workspace import Workspace
from schemas.columns import EMITTER_COLUMNS
from screen.spectra.cascade import Emitters, emit_bins

_OVALENE = "c1cc2ccc3cc4ccc5ccc6ccc7cc8ccc1c1c2c3c2c4c5c6c7c2c81"
# The largest database has only neutrals.
_WHERE = "n_carbon > 20 and charge in (0, 1)"
# A name, the command's arguments, and the same in Python with `db` open.
_ON_A_DATABASE = (
    ("info", "info {db}", "db.info()"),
    (
        "query top 100",
        f"query {{db}} --where '{_WHERE}' --sort -emission_6_2 --limit 100",
        f"db.query('{_WHERE}', sort='-emission_6_2', limit=100)",
    ),
    *(
        (
            f"top 100 by {window.strip('-')}",
            f"query {{db}} --sort '{window}' --limit 100",
            f"db.query(sort='{window}', limit=100)",
        )
        for window in ("-absorption(16.2, 16.6)", "-emission(10.9, 11.1)", "peak(6.0, 6.6)")
    ),
    ("merge", "merge {db} {small} --out {out}/a", "screen.merge(['{db}', '{small}'], '{out}/a')"),
    ("look up a SMILES", f"query {{db}} --smiles {_OVALENE}", f"db.query(smiles='{_OVALENE}')"),
    (
        "SMARTS, first 100",
        "query {db} --smarts '[cH]1[cH][cH][cH]cc1' --limit 100",
        "db.query(smarts='[cH]1[cH][cH][cH]cc1', limit=100)",
    ),
    ("similar", "similar {db} --id 99", "db.similar(molecule_id=99)"),
    ("select", "select {db} --count 99", "db.select(99)"),
    (
        "export Parquet",
        f"export {{db}} --where '{_WHERE}' --limit 100000 --out {{out}}/a.parquet",
        f"db.export('{{out}}/a.parquet', '{_WHERE}', limit=100000)",
    ),
    (
        "plot density",
        "plot {db} --kind density --out {out}/a.png",
        "db.plot('density').savefig('{out}/a.png')",
    ),
    (
        "photometry, 100,000 at most",
        "photometry {db} --limit 100000",
        "db.spectra_at(db.query(limit=100000)['spectrum_row']).photometry()",
    ),
    ("verify", "verify {db}", "db.verify()"),
    (
        "fit",
        "fit {observed} --db {db} --plot {out}/a.png",
        "screen.fit('{observed}', db).plot().savefig('{out}/a.png')",
    ),
)
_ALONE = (
    ("--help", "--help", "pass"),
    ("predict one", f"predict {_OVALENE}", f"screen.predict('{_OVALENE}')"),
    (
        "predict one, MLP",
        f"predict {_OVALENE} --engine mlp",
        f"screen.predict('{_OVALENE}', engine='mlp')",
    ),
    (
        "predict 100,000, MLP",
        "predict {smiles} --engine mlp --out {out}/a.parquet",
        "all(screen.predict_file('{smiles}', engine='mlp'))",
    ),
    (
        "run, 446 molecules",
        "run --max-hexagons 7 --out {out}/a",
        "from jobs.screening import run; from schemas.job import load_job\n"
        "run(load_job(None, max_hexagons=7, out='{out}/a'))",
    ),
    ("enumerate --count", "enumerate --max-hexagons {hexagons} --count", None),
    (
        "export 10 geometries",
        "export {db} --where 'charge = 0' --limit 10 --out {out}/a.sdf",
        "db.export('{out}/a.sdf', 'charge = 0', limit=10)",
    ),
    ("plot spectra", "plot {db} --out {out}/a.png", "db.plot().savefig('{out}/a.png')"),
    ("fit, building the library", "fit {observed} --plot {out}/a.png", None),
    (
        "fit",
        "fit {observed} --plot {out}/a.png",
        "screen.fit('{observed}').plot().savefig('{out}/a.png')",
    ),
    ("diagnose, no figure", "diagnose {observed} --no-plot", "screen.diagnose('{observed}')"),
    ("fit a cube of 10,000 pixels", "fit {cube} --no-plot --maps {out}/a.fits", None),
    ("grid", "grid --out {out}/a.png", "screen.ratio_grid().plot().savefig('{out}/a.png')"),
)


def commands(workspace: Workspace) -> dict[str, pl.DataFrame]:
    """The ten-million database takes part if `scaling` has made it."""
    folder = workspace.folder
    small = workspace.database("small")
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    (folder / "some.smi").write_text(
        "\n".join(workspace.random_smiles("million", workspace.count(100_000)))
    )
    values = {
        "out": folder / "out",
        "small": small,
        "smiles": folder / "some.smi",
        "hexagons": 13 if workspace.scale == 1 else 8,
    }
    values["observed"], values["cube"] = simulated_observations(small, workspace)
    rows = [
        row for case in _ALONE for row in _timed(case, "small", values | {"db": small}, workspace)
    ]
    for name in (
        "small",
        "million",
        *(["ten million"] if (folder / "ten-million.pahdb").exists() else []),
    ):
        for case in _ON_A_DATABASE:
            rows += _timed(case, name, values | {"db": workspace.database(name)}, workspace)
    database = screen.open(workspace.database("million"))
    emitters = Emitters.of(database.table.head(workspace.million).select(EMITTER_COLUMNS).collect())
    shares, totals = database.store.shares_and_totals(np.arange(workspace.million))
    seconds = measure.best_of(lambda: emit_bins(shares, totals, emitters), 1)
    rows.append({"task": "cascade of a million", "input": "million", "python_seconds": seconds})
    return {"commands": pl.DataFrame(rows)}


def _timed(
    case: tuple[str, str, str | None],
    size: str,
    values: dict[str, object],
    workspace: Workspace,
) -> Iterator[dict[str, object]]:
    task, arguments, code = case
    row: dict[str, object] = {"task": task, "input": size}
    out = Path(str(values["out"]))
    opening = "import screen\n" + (
        f"db = screen.open({str(values['db'])!r})\n" if code and "db" in code else ""
    )
    launchers = {
        "command": lambda: measure.pahscreen(
            *(word.format(**values) for word in shlex.split(arguments))
        ),
        "python": lambda: measure.python(opening + (code or "").format(**values)),
    }
    for way in ("command", "python") if code and size != "ten million" else ("command",):
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        measured = launchers[way]()
        row |= {f"{way}_seconds": measured.seconds, f"{way}_mb": measured.total_mb}
    workspace.report(f"{task} ({size})", 1, 1)
    yield row


def simulated_observations(database: Path, workspace: Workspace) -> tuple[Path, Path]:
    """A spectrum and a cube, of neutrals and cations on dust, with noise, over JWST's range."""
    opened = screen.open(database)
    microns = np.linspace(2.8, 20, 4000)
    rows = (opened.query(f"planar and charge = {q}", limit=50)["spectrum_row"] for q in (0, 1))
    bands = [opened.spectra_at(own).curves(1e4 / microns, emission=True).sum(0) for own in rows]
    shapes = np.array([*(each / each.max() for each in bands), (microns / 20) ** 2], np.float32)
    random = np.random.default_rng(0)
    side = round(np.sqrt(workspace.count(10_000)))
    cube = np.tensordot(shapes, random.random((len(shapes), side, side), np.float32), (0, 0))
    cube += 0.02 * random.standard_normal(cube.shape, np.float32)
    paths = workspace.folder / "observed.txt", workspace.folder / "cube.fits"
    table = np.column_stack([microns, cube.mean(axis=(1, 2))])
    np.savetxt(paths[0], table, header="wavelength (um)  flux (Jy)")
    axis = {"CTYPE3": "WAVE", "CUNIT3": "um", "CRPIX3": 1, "CRVAL3": microns[0], "BUNIT": "Jy"}
    header = fits.Header(axis | {"CDELT3": microns[1] - microns[0]})
    fits.writeto(paths[1], cube, header, overwrite=True)
    return paths
