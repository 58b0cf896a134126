from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import options
from jobs.commands.output import print_results
from jobs.commands.progress import progress
from schemas.errors import InputError
from screen.support.extras import require_extra


def command(
    paper: Annotated[str, Argument(metavar="prediction|diagnostics")],
    sources: Annotated[list[str], Argument(metavar="TABLE...|DB")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for figures and tables.")],
    preset: Annotated[
        str | None, Option(help="Prediction: the paper's network, or our default.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="Prediction: epochs at most.")] = None,
    device: options.Device = None,
    n_spectra: Annotated[
        int | None, Option("--spectra", min=1, help="Diagnostics: spectra drawn; 24,000.")
    ] = None,
    n_trees: Annotated[
        int | None, Option("--trees", min=1, help="Diagnostics: trees; 500.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Repeat a paper's experiments on a training table or a database."""
    for_prediction = options.given(preset=preset, epochs=epochs, device=device)
    for_diagnostics = options.given(n_spectra=n_spectra, n_trees=n_trees)
    require_extra("papers", "imblearn")
    with progress() as report:
        if paper == "prediction" and not for_diagnostics:
            from benchmarks.papers.prediction import reproduce_prediction

            results = reproduce_prediction(
                list(map(Path, sources)), out, report=report, overwrite=overwrite, **for_prediction
            )
        elif paper == "diagnostics" and len(sources) == 1 and not for_prediction:
            from benchmarks.papers.diagnostics import reproduce_diagnostics

            results = reproduce_diagnostics(
                sources[0], out, report=report, overwrite=overwrite, **for_diagnostics
            )
        else:
            raise InputError(
                "give prediction with tables, or diagnostics with one "
                "database, and that paper's options"
            )
    print_results(results, as_json)
