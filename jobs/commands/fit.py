from typing import TYPE_CHECKING, Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.observed import Outputs, print_answer, treatment_options
from jobs.commands.output import print_json, print_table
from jobs.commands.progress import progress

if TYPE_CHECKING:
    from screen.api.observations import Fit


def command(
    *,
    files: options.Observed,
    db: Annotated[
        str | None, Option(help="A database whose molecules replace the default library.")
    ] = None,
    where: options.Where = None,
    carbons: Annotated[
        str | None, Option(metavar="MIN:MAX", help="The default library's sizes; 20:150.")
    ] = None,
    model: options.Model = None,
    reading: groups.Reading,
    assumptions: groups.Assumptions,
    cleaning: groups.Cleaning,
    draws: Annotated[int | None, Option(help="How many fits are made, and averaged; 96.")] = None,
    plot: options.Plot = None,
    no_plot: options.NoPlot = False,
    maps: options.Maps = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Fit an observed spectrum or cube, and measure its bands. Several files are joined."""
    import screen
    from screen.formats.observations.reading import read_observation

    settings = treatment_options(assumptions, cleaning) | options.given(draws=draws, model=model)
    if carbons is not None:
        settings["carbons"] = options.parse_interval(carbons)
    observation = read_observation(files, **reading)
    outputs = Outputs(files, observation, "fit", plot, no_plot, maps, overwrite)
    with progress() as report:
        fit = screen.fit(observation, db, where, report=report, **settings)
    written = outputs.write(fit)
    if as_json:
        return print_json(fit.as_dict() | written)
    print_answer(fit, written)
    _print_bands(fit)


def _print_bands(fit: "Fit") -> None:
    import polars as pl

    if len(fit.bands):
        print(f"\nBand fluxes in {fit.source.observation.power_unit}; corrected for extinction")
        fluxes = pl.col("^.*flux.*$").map_elements("{:.2e}".format, pl.String)
        print_table(fit.bands.with_columns(pl.col("significance").round().cast(int), fluxes))
    if len(fit.ratios):
        print()
        print_table(fit.ratios.with_columns(pl.col("value", "error").round_sig_figs(3)))
