from jobs.commands import groups, options
from jobs.commands.observed import Outputs, print_answer, treatment_options
from jobs.commands.output import print_json
from jobs.commands.progress import progress


def command(
    *,
    files: options.Observed,
    reading: groups.Reading,
    assumptions: groups.Assumptions,
    cleaning: groups.Cleaning,
    model: options.Model = None,
    plot: options.Plot = None,
    no_plot: options.NoPlot = False,
    maps: options.Maps = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Give the shares of each charge and size: the short form of `fit`."""
    import screen
    from screen.formats.observations.reading import read_observation

    settings = treatment_options(assumptions, cleaning)
    observation = read_observation(files, **reading)
    outputs = Outputs(files, observation, "diagnose", plot, no_plot, maps, overwrite)
    with progress() as report:
        diagnosis = screen.diagnose(observation, model, report, **settings)
    written = outputs.write(diagnosis)
    if as_json:
        return print_json(diagnosis.as_dict() | written)
    print_answer(diagnosis, written)
