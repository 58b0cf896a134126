"""Options that several subcommands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from schemas.errors import InputError

Database = Annotated[str, Argument(metavar="DB", help="A database folder, or an s3:// URL.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Where = Annotated[
    str | None, Option(help='An SQL condition, such as "n_carbon > 50 and charge = 1".')
]
Sort = Annotated[
    str | None, Option(help='Columns or SQL expressions; "-NAME" or "NAME desc" for largest first.')
]
Limit = Annotated[int | None, Option(min=1, help="Keep only the first so many.")]
Charges = Annotated[str | None, Option("--charges", "--charge", help="Some of -1,0,1,2.")]
Engine = Annotated[str | None, Option(help="mlp (the default) or physics.")]
Model = Annotated[Path | None, Option(help="A model folder, in place of the shipped one.")]
Level = Annotated[str | None, Option(help="A level of theory that the model card lists.")]
Device = Annotated[str | None, Option(help="auto (the default), cpu or cuda.")]
Workers = Annotated[
    int | None, Option(min=1, help="Worker processes; one a CPU by default and at most.")
]
Address = Annotated[str | None, Option(help="Join the Ray cluster at HOST:PORT, or auto.")]
SmilesColumn = Annotated[str | None, Option(help="The name or number of the file's SMILES column.")]
Within = Annotated[
    str | None,
    Option(help="Select within each n_carbon, n_rings or size_class (<50, 50-99, 100+)."),
]

MaxHexagons = Annotated[int | None, Option(help="Enumerate benzenoids up to this many hexagons.")]
Carbons = Annotated[str | None, Option(metavar="MIN:MAX", help="Range of carbon atoms.")]
Hydrogens = Annotated[str | None, Option(metavar="MIN:MAX", help="Range of hydrogen atoms.")]
Condensation = Annotated[str | None, Option(help="Keep only cata- or pericondensed: cata, peri.")]
Kekulean = Annotated[
    bool | None, Option("--kekulean/--non-kekulean", help="With, or without, a Kekulé structure.")
]
Planar = Annotated[
    bool | None, Option("--planar/--non-planar", help="Without, or with, a cove or fjord.")
]

LookUpSmiles = Annotated[str | None, Option("--smiles", help="One molecule, in any spelling.")]
Formula = Annotated[str | None, Option(help="A formula, such as C24H12.")]

Tables = Annotated[
    list[Path], Argument(metavar="TABLE...", help="Training tables, as `import` writes.")
]


def parse_folds(text: str | None) -> list[int] | None:
    if text is not None and not all(part.strip() in list("01234") for part in text.split(",")):
        raise InputError(f"folds must be some of 0,1,2,3,4, not {text!r}")
    return None if text is None else [int(part) for part in text.split(",")]
