from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import print_fields
from jobs.commands.progress import progress


def command(
    *,
    database: options.Database,
    out: Annotated[
        Path, Option(help="A new .parquet .csv .smi .sdf .xyz .ecsv .fits or .xml file.")
    ],
    selection: groups.Selection,
    columns: options.Columns = None,
    energy_ev: Annotated[
        float | None, Option("--energy", help="Write emission after this many eV.")
    ] = None,
    field: options.Field = None,
    model: options.OtherModel = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write a selection as a table, structures, spectra or PAHdb XML."""
    import screen

    with progress() as report:
        n_rows = screen.open(database).export(
            out,
            columns=columns,
            energy_ev=energy_ev,
            field=field,
            model=model,
            overwrite=overwrite,
            report=report,
            **selection,
        )
    print_fields({"file": str(out), "n_rows": n_rows}, as_json)
