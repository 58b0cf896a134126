from typing import Annotated

from typer import Option

from jobs.commands import groups, options
from jobs.commands.observed import Outputs, as_text, context_fields, read_observed
from jobs.commands.output import print_fields, print_json, print_table
from jobs.commands.progress import progress

_SHOWN_COMPONENTS = 5


def command(
    *,
    file: options.Observed,
    db: Annotated[str, Option(help="The database whose molecules are mixed.")],
    where: options.Where = None,
    reading: groups.Reading,
    assumptions: groups.Assumptions,
    cleaning: groups.Cleaning,
    draws: Annotated[
        int, Option(min=2000, max=1_000_000, help="Monte Carlo draws for the intervals.")
    ] = 20_000,
    plot: options.Plot = None,
    no_plot: options.NoPlot = False,
    maps: options.Maps = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Fit an observed spectrum or cube with a mixture of a database's molecules."""
    import screen

    treatment = assumptions | cleaning
    observation = read_observed(file, reading, treatment)
    outputs = Outputs(file, observation, "fit", plot, no_plot, maps, overwrite)
    with progress() as report:
        fit = screen.fit(observation, db, where, draws, report, **treatment)
    result = fit.as_dict() | outputs.write(fit)
    if as_json:
        return print_json(result)
    fields = {"answer": fit.answer, "residual": as_text(fit.residual)}
    for name, value in fit.values.items():
        digits = 0 if name == "mean_carbons" else 2
        fields[name] = "{:.{d}f}  (90%: {:.{d}f} to {:.{d}f}; best fit {:.{d}f})".format(
            value, *fit.intervals[name], fit.best_fit[name], d=digits
        )
    fields |= dict.fromkeys(result["missing_classes"], "not in the database, so no share")
    print_fields(fields | context_fields(result), as_json=False)
    if fit.values:
        print(
            f"\nThe largest of {len(fit.components)} components of the best fit. "
            "Other molecules fit almost as well."
        )
        print_table(
            fit.components["share", "molecule_id", "formula", "charge"].head(_SHOWN_COMPONENTS)
        )
