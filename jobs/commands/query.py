import sys
from typing import Annotated

from typer import Option

from jobs.commands import options
from jobs.commands.output import note, print_table
from jobs.commands.progress import progress
from schemas.errors import refuse_options

_SHOWN_ON_TERMINAL = 50


def command(
    database: options.Database,
    where: options.Where = None,
    columns: options.Columns = None,
    sort: options.Sort = None,
    limit: options.Limit = None,
    ids: options.Ids = None,
    smiles: options.LookUpSmiles = None,
    formula: options.Formula = None,
    smarts: options.Smarts = None,
    rescore: Annotated[
        bool, Option("--rescore", help="Predict the hits again with the physics engine.")
    ] = False,
    model: options.OtherModel = None,
    as_json: options.Json = False,
) -> None:
    """Filter, sort and print the table."""
    selection = options.given(
        where=where, sort=sort, limit=limit, ids=ids, smiles=smiles, formula=formula, smarts=smarts
    )
    if not rescore:
        refuse_options("goes with --rescore", model=model)
    import screen
    from screen.database import query
    from screen.database.selection import Selection

    opened = screen.open(database)
    if columns is None and not as_json:
        shown = query.default_columns(opened.schema, where, sort, ["source"] * rescore)
    else:
        shown = query.chosen_columns(columns, opened.schema)
    is_cut = limit is None and not as_json and sys.stdout.isatty()
    if is_cut:
        selection["limit"] = _SHOWN_ON_TERMINAL + 1
    with progress() as report:
        hits = Selection(**selection).spectrum_rows(opened, report)
    if rescore:
        again = query.in_order(opened.rescore(opened.rows(hits), model).lazy(), sort, opened.schema)
        rows = query.collect(query.with_columns_only(again, shown))
    else:
        rows = opened.rows(hits, shown)
    print_table(rows.head(_SHOWN_ON_TERMINAL) if is_cut else rows, as_json)
    if is_cut and len(rows) > _SHOWN_ON_TERMINAL:
        note(f"the first {_SHOWN_ON_TERMINAL} rows; --limit or a pipe gives more")
    elif rows.is_empty():
        note("no row matches")
