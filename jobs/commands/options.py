"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from schemas.errors import InputError, refuse_options

Molecules = Annotated[list[str] | None, Argument(metavar="SMILES... | FILE")]
Input = Annotated[Path | None, Option(help="A SMILES, CSV, TSV, Parquet, SDF or XYZ file.")]
OwnCharges = Annotated[
    str | None,
    Option("--charges", "--charge", help="Some of -1,0,1,2; by default each molecule's own."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that are in the way.")]
Database = Annotated[str, Argument(metavar="DB", help="A database folder, or an s3:// URL.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Where = Annotated[
    list[str] | None,
    Option(help='A condition, such as "20 < n_carbon < 50 and charge = 1"; may be repeated.'),
]
Limit = Annotated[int | None, Option(min=1, max=2**31, help="Keep only the first so many.")]
Charges = Annotated[str | None, Option("--charges", "--charge", help="Some of -1,0,1,2.")]
Engine = Annotated[str | None, Option(help="auto (the default), mlp or physics.")]
Model = Annotated[Path | None, Option(help="A model folder, or the shipped held-out.")]
OtherModel = Annotated[Path | None, Option(help="A model folder; by default the database's own.")]
Level = Annotated[str | None, Option(help="A level of theory that the model card lists.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Workers = Annotated[
    int | None, Option(min=1, help="Worker processes; one a CPU by default and at most.")
]
Address = Annotated[str | None, Option(help="Join the Ray cluster at HOST:PORT, or auto.")]
Within = Annotated[
    str | None,
    Option(help="Select within each n_carbon, n_rings or size_class (<50, 50-99, 100+)."),
]

Tables = Annotated[
    list[Path], Argument(metavar="TABLE...", help="Training tables, as `import` writes.")
]


def parse_folds(text: str | None) -> list[int] | None:
    if text is not None and not all(part.strip() in list("01234") for part in text.split(",")):
        raise InputError(f"folds must be some of 0,1,2,3,4, not {text!r}")
    return None if text is None else [int(part) for part in text.split(",")]


Columns = Annotated[
    list[str] | None, Option(help='Columns, expressions or ratios such as 11.2/3.3; or "all".')
]

Energy = Annotated[float | None, Option(help="A field of one photon energy, in eV.")]
Field = Annotated[
    str | None,
    Option(help="What heats the molecules: such as 8eV, 17000K, isrf, or a star's spectrum file."),
]
Shift = Annotated[float | None, Option(help="Added to the model's wavenumbers, in cm-1; 0.")]
StretchScale = Annotated[
    float | None, Option(help="A factor on the harmonic 3.3 µm band; 0.66, and 1 for none.")
]
Fwhm = Annotated[float | None, Option(help="The width of the model's lines, in cm-1; 15.")]


def given(**values: Any) -> dict[str, Any]:
    """Those of the options that the user has set."""
    return {name: value for name, value in values.items() if value is not None}


def smiles_or_file(
    arguments: list[str] | None, input: Path | None, **columns: str | None
) -> tuple[list[str], Path | None]:
    """A single argument may name a file, as --input does."""
    from schemas.job import names_a_file

    smiles = arguments or []
    if input is None and len(smiles) == 1 and names_a_file(smiles[0]):
        return [], Path(smiles[0])
    if input is None:
        refuse_options("goes with a file", **columns)
    return smiles, input


def parse_interval(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"write a range as MIN:MAX, not {text!r}") from None
    return low, high


Observed = Annotated[
    list[Path],
    Argument(metavar="FILE...", help="A spectrum, its segments, or a cube: FITS, or any table."),
]
Plot = Annotated[
    Path | None, Option(help="The figure; by default named after FILE, in this folder.")
]
NoPlot = Annotated[bool, Option("--no-plot", help="Write no figure.")]
Maps = Annotated[
    Path | None, Option("--maps", "--out", help="A cube's .fits maps; by default named after FILE.")
]
