import sys
from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.output import note, print_table
from jobs.commands.progress import progress
from schemas.errors import refuse_options

_SHOWN_ON_TERMINAL = 50


def command(
    *,
    database: options.Database,
    selection: groups.Selection,
    columns: options.Columns = None,
    field: options.Field = None,
    rescore: Annotated[
        bool, Option("--rescore", help="Predict the hits again with the physics engine.")
    ] = False,
    model: options.OtherModel = None,
    as_json: options.Json = False,
) -> None:
    """Filter, sort and print the table."""
    if not rescore:
        refuse_options("goes with --rescore", model=model)
    import screen
    from screen.database import query
    from screen.database.selection import Selection
    from screen.database.sql.windows import windows_in

    opened = screen.open(database).in_field(field)
    sort = selection.get("sort")
    if columns is None and not as_json:
        shown = query.default_columns(
            opened.schema, selection.get("where"), sort, ["source"] * rescore
        )
    else:
        shown = query.chosen_columns(columns, opened.schema)
    is_cut = "limit" not in selection and not as_json and sys.stdout.isatty()
    if is_cut:
        selection["limit"] = _SHOWN_ON_TERMINAL + 1
    with progress() as report:
        hits = Selection(**selection).spectrum_rows(opened, report)
    if rescore:
        windows = windows_in([*shown, *query.sort_columns(sort, opened.schema)])
        whole = opened.rows(hits, [*opened.schema, *windows])
        again = query.in_order(opened.rescore(whole, model).lazy(), sort, opened.schema)
        rows = query.collect(query.with_columns_only(again, shown))
    else:
        rows = opened.rows(hits, shown)
    print_table(rows.head(_SHOWN_ON_TERMINAL) if is_cut else rows, as_json)
    if is_cut and len(rows) > _SHOWN_ON_TERMINAL:
        note(f"the first {_SHOWN_ON_TERMINAL} rows; --limit or a pipe gives more")
    elif rows.is_empty():
        note("no row matches")
