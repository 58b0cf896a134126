from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import groups, options
from jobs.commands.output import note, print_json, print_table
from jobs.commands.progress import progress
from schemas.errors import refuse_options


def command(
    *,
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="Sources to place, one in each file.")
    ] = None,
    out: Annotated[Path, Option(help="A .png, .pdf or .svg file.")] = Path("grid.png"),
    field: options.Field = None,
    stretch_scale: options.StretchScale = None,
    redshift: Annotated[float | None, Option(help="The sources' redshift; 0.")] = None,
    join: Annotated[bool, Option("--join", help="The files are segments of one source.")] = False,
    reading: groups.Reading,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Draw 11.2/3.3 against 11.2/7.7, with tracks of size and ionisation, and sources on them."""
    import screen
    from screen.formats.outputs import Output, file_checksum
    from screen.plots.ratio_grid import why_not_placed
    from screen.plots.style import check_figure_output, save_figure

    files = files or []
    if not files:
        refuse_options("goes with a file", redshift=redshift, join=join, **reading)
    output = Output(out, overwrite, " ".join(["grid", *map(file_checksum, files)]))
    check_figure_output(output)
    settings = options.given(field=field, stretch_scale=stretch_scale, redshift=redshift) | reading
    sources = {str(files[0]): files} if join else {str(file): [file] for file in files}
    with progress() as report:
        grid = screen.ratio_grid(field, stretch_scale, report=report)
        fits = {name: screen.fit(own, report=report, **settings) for name, own in sources.items()}
    for name, fit in fits.items():
        if reason := why_not_placed(fit):
            note(f"{name} is not placed: {reason}")
    save_figure(grid.plot(fits), output)
    if as_json:
        ratios = {name: fit.ratios.to_dicts() for name, fit in fits.items()}
        return print_json({"field": grid.field, "grid": grid.table.to_dicts(), "sources": ratios})
    print_table(grid.table)
    note(f"the figure is {out}")
