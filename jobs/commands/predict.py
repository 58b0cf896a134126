from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import options


def command(
    molecules: Annotated[list[str] | None, Argument(metavar="SMILES... | FILE")] = None,
    input: Annotated[
        Path | None, Option(help="A SMILES, CSV, TSV, Parquet, SDF or XYZ file.")
    ] = None,
    smiles_column: options.SmilesColumn = None,
    charges: Annotated[
        str | None,
        Option("--charge", "--charges", help="Some of -1,0,1,2; by default each molecule's own."),
    ] = None,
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
    as_json: options.Json = False,
) -> None:
    """Predict spectra in this process, without a database."""
    from jobs.predicting import Request, predict_to_output

    request = Request(
        charges, engine or ("physics" if lines else "mlp"), model, level, device or "auto"
    )
    predict_to_output(molecules or [], input, smiles_column, request, lines, out, as_json)
