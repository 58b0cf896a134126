from typing import Annotated, Any

from typer import Option

from jobs.commands import options
from jobs.commands.output import print_table


def command(
    database: options.Database,
    count: Annotated[int, Option("--count", "--select", "-k", min=1, help="How many molecules.")],
    within: options.Within = None,
    where: options.Where = None,
    out: Annotated[str | None, Option(metavar="DB", help="Also store them as a database.")] = None,
    as_json: options.Json = False,
) -> None:
    """Choose the molecules whose Perron roots are furthest apart."""
    import screen

    measure: Any = within
    rows = screen.open(database).select(count, measure, where, out)
    molecules = rows.unique("molecule_id", keep="first", maintain_order=True).sort("perron_root")
    print_table(
        molecules["molecule_id", "formula", "n_rings", "perron_root", "structure_key", "smiles"],
        as_json,
    )
