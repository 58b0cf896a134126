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
    model: options.OtherModel = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a selection as a table, structures, spectra or PAHdb XML."""
    selection = options.given(
        where=where, sort=sort, limit=limit, ids=ids, smiles=smiles, formula=formula, smarts=smarts
    )
    import screen

    with progress() as report:
        n_rows = screen.open(database).export(
            out,
            columns=columns,
            energy_ev=energy_ev,
            model=model,
            overwrite=overwrite,
            report=report,
            **selection,
        )
    print_fields({"file": str(out), "n_rows": n_rows}, as_json)
