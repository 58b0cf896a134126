from jobs.commands import groups, options
from jobs.commands.observed import Outputs, as_text, context_fields, read_observed
from jobs.commands.output import print_fields, print_json


def command(
    *,
    file: options.Observed,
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
    """Give probabilities of charge and size for an observed spectrum or cube."""
    import screen

    treatment = assumptions | cleaning
    observation = read_observed(file, reading, treatment)
    outputs = Outputs(file, observation, "diagnose", plot, no_plot, maps, overwrite)
    diagnosis = screen.diagnose(observation, model, **treatment)
    result = diagnosis.as_dict() | outputs.write(diagnosis)
    if as_json:
        return print_json(result)
    fields = {"answer": result["answer"]} | {
        name: as_text(result[name]) for name in ("charge", "size", "ionised_share")
    }
    if accuracy := result["expected_accuracy"]:
        fields["expected_accuracy"] = (
            "charge {charge:.0%}, size {size:.0%}, ionised share ±{ionised_share_error:.2f}, "
            "on simulated spectra with this window and noise".format(**accuracy)
        )
    print_fields(fields | context_fields(result), as_json=False)
