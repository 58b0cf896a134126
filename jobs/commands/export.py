from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import options
from jobs.commands.output import print_fields
from jobs.commands.progress import progress


def command(
    database: options.Database,
    out: Annotated[
        Path, Option(help="A new .parquet .csv .smi .sdf .xyz .ecsv .fits or .xml file.")
    ],
    where: options.Where = None,
    columns: options.Columns = None,
    sort: options.Sort = None,
    limit: options.Limit = None,
    ids: options.Ids = None,
    smiles: options.LookUpSmiles = None,
    formula: options.Formula = None,
    smarts: options.Smarts = None,
    energy_ev: Annotated[
        float | None, Option("--energy", help="Write emission after this many eV.")
    ] = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Write a selection as a table, structures, spectra or PAHdb XML."""
    given = options.given(locals(), *options.SELECTION, "energy_ev", "model")
    import screen

    with progress() as report:
        chosen = None if columns in ("all", "*") else columns
        n_rows = screen.open(database).export(out, columns=chosen, report=report, **given)
    print_fields({"file": str(out), "n_rows": n_rows}, as_json)
