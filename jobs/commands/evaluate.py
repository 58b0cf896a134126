from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from jobs.commands import options
from jobs.commands.output import note, print_fields, print_json, print_table
from schemas.engines import DEFAULT_ENGINE
from schemas.errors import refuse_options

if TYPE_CHECKING:
    from screen.training.evaluation import Evaluation


def command(
    tables: options.Tables,
    model: options.Model = None,
    engine: options.Engine = None,
    folds: Annotated[str | None, Option(help="Score only these folds, such as 0,1.")] = None,
    include_trained: Annotated[
        bool,
        Option("--include-trained", help="Also score skeletons that the model was trained on."),
    ] = False,
    out: Annotated[
        Path | None, Option(help="Write each row's errors to a .parquet or .csv file.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Measure a model's errors against DFT spectra."""
    from screen.formats.outputs import Output
    from screen.formats.saving import check_table_output, save_tables
    from screen.training.evaluation import evaluate

    if out is None:
        refuse_options("goes with --out", overwrite=overwrite)
    else:
        check_table_output(Output(out, overwrite))
    name: Any = engine or DEFAULT_ENGINE
    evaluation = evaluate(tables, model, name, options.parse_folds(folds), include_trained)
    if out is not None:
        save_tables([evaluation.rows.drop("all")], Output(out, overwrite))
    if evaluation.n_trained_on:
        fate = "are scored too, so this is not a test" if include_trained else "are left out"
        note(
            "warning: the model was trained on the skeletons of "
            f"{evaluation.n_trained_on:,} rows, which {fate}"
        )
    print_json(as_fields(evaluation)) if as_json else print_evaluation(evaluation)


def as_fields(evaluation: "Evaluation") -> dict[str, Any]:
    return {
        "n_rows": len(evaluation.rows),
        "n_trained_on": evaluation.n_trained_on,
        "refused": evaluation.refused,
        "errors": evaluation.summary().to_dicts(),
        "calibration": evaluation.calibration(),
    }


def print_evaluation(evaluation: "Evaluation") -> None:
    import polars as pl

    print("Mean EMD in cm-1 with its 95% interval, and the median relative error of the total")
    print_table(evaluation.summary().with_columns(pl.selectors.float().round(2)))
    for reason, count in evaluation.refused.items():
        print(f"refused {count:,}: {reason}")
    if calibration := evaluation.calibration():
        print_fields({name: round(value, 2) for name, value in calibration.items()}, as_json=False)
