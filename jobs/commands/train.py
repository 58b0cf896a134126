from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import options
from jobs.commands.evaluate import as_fields, print_evaluation
from jobs.commands.output import print_json
from jobs.commands.progress import progress


def command(
    tables: options.Tables,
    out: Annotated[Path, Option(metavar="DIR", help="The model folder to write.")],
    preset: Annotated[str | None, Option(help="default, or paper.")] = None,
    engine: Annotated[
        str | None,
        Option(help="both (the default preset's choice), physics, or mlp alone, which is quick."),
    ] = None,
    split: Annotated[
        str | None, Option(help="6:2:2 (the paper preset's choice), or five-fold.")
    ] = None,
    folds: Annotated[str | None, Option(help="Train only on these folds, such as 2,3,4.")] = None,
    charge_encoding: Annotated[str | None, Option(help="embedding, one-hot or none.")] = None,
    intensities: Annotated[str | None, Option(help="totals, relative or absolute.")] = None,
    epochs: Annotated[int | None, Option(help="The MLP's epochs, at most.")] = None,
    steps: Annotated[int | None, Option(help="The vibrational model's steps.")] = None,
    labels: Annotated[
        int | None, Option(help="Model-labelled spectra for the MLP; 500,000.")
    ] = None,
    level: Annotated[
        str | None, Option(help="The level to answer at by default; that of most rows.")
    ] = None,
    start_from: Annotated[Path | None, Option(help="A model folder, or default.")] = None,
    seed: int | None = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Train a model. The same command resumes after an interruption."""
    given = options.given(
        preset=preset,
        engine=engine,
        folds=options.parse_folds(folds),
        charge_encoding=charge_encoding,
        intensities=intensities,
        epochs=epochs,
        steps=steps,
        labels=labels,
        level=level,
        start_from=start_from,
        seed=seed,
        device=device,
    )
    from screen.training.recipe import Training
    from screen.training.splits import train_and_test

    training = Training.checked(given, "train")
    with progress() as report:
        evaluation = train_and_test(tables, out, training, split, report)
    if as_json:
        return print_json({"model": out, "test": evaluation and as_fields(evaluation)})
    print(f"model  {out}")
    if evaluation:
        print_evaluation(evaluation)
