from typing import Annotated

from typer import Option

from jobs.commands import options
from jobs.commands.output import note, print_table

_SHOWN_ON_TERMINAL = 50


def command(
    database: options.Database,
    where: options.Where = None,
    columns: Annotated[
        str | None,
        Option(help='Columns, SQL expressions or ratios such as 11.2/3.3; "all" for all.'),
    ] = None,
    sort: options.Sort = None,
    limit: options.Limit = None,
    smiles: options.LookUpSmiles = None,
    formula: options.Formula = None,
    as_json: options.Json = False,
) -> None:
    """Filter, sort and print the table."""
    import sys

    import screen
    from screen.database.query import default_columns

    opened = screen.open(database)
    if columns is None and not as_json:
        shown = default_columns(opened.table.collect_schema(), where, sort)
    else:
        shown = [] if columns in (None, "all", "*") else [columns]
    is_cut = limit is None and not as_json and sys.stdout.isatty()
    limit = _SHOWN_ON_TERMINAL + 1 if is_cut else limit
    rows = opened.query(
        where, columns=shown, sort=sort, limit=limit, smiles=smiles, formula=formula
    )
    print_table(rows.head(_SHOWN_ON_TERMINAL) if is_cut else rows, as_json)
    if is_cut and len(rows) > _SHOWN_ON_TERMINAL:
        note(f"the first {_SHOWN_ON_TERMINAL} rows; --limit or a pipe gives more")
    elif rows.is_empty():
        note("no row matches")
