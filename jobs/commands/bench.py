from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.commands import options
from jobs.commands.output import print_results
from jobs.commands.progress import progress


def command(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for results.")],
    suites: Annotated[
        list[str] | None,
        Argument(
            metavar="[SUITE...]",
            help="timing, throughput, physics, gpu, scaling, commands, explorer, streaming, "
            "training, accuracy, isomers, observations, mixtures. By default throughput, scaling "
            "and commands, which take about half an hour.",
        ),
    ] = None,
    dft: Annotated[
        bool, Option("--dft", help="Timing: run the DFT again, for many hours.")
    ] = False,
    scale: Annotated[
        float, Option(min=1e-4, max=1, help="Shrink the inputs, to check that it runs.")
    ] = 1.0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Measure speed, memory and accuracy on this machine."""
    from benchmarks.suites import DEFAULT_SUITES, run_suites

    with progress() as report:
        results = run_suites(suites or list(DEFAULT_SUITES), out, scale, dft, report, overwrite)
    print_results(results, as_json)
