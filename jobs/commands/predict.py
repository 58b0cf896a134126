from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from schemas.engines import DEFAULT_ENGINE
from schemas.errors import refuse_options


def command(
    *,
    molecules: options.Molecules = None,
    input: options.Input = None,
    columns: groups.FileColumns,
    charges: options.OwnCharges = None,
    engine: options.Engine = None,
    model: options.Model = None,
    level: options.Level = None,
    device: options.Device = None,
    lines: Annotated[
        bool, Option("--lines", help="Give every mode, from the physics engine.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="Write whole spectra to a .parquet or .csv file.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Predict spectra in this process, without a database."""
    smiles, path = options.smiles_or_file(molecules, input, **columns)
    if out is None:
        refuse_options("goes with --out", overwrite=overwrite)
    from jobs.predicting import Request, predict_to_output
    from screen.formats.outputs import Output

    request = Request(charges, engine or DEFAULT_ENGINE, model, level, device or "auto")
    output = None if out is None else Output(out, overwrite)
    predict_to_output(smiles, path, columns, request, lines, output, as_json)
