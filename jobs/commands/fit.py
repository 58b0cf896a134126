from typing import Annotated

from typer import Option

from jobs.commands import options
from jobs.commands.diagnose import Outputs, as_text, context_fields
from jobs.commands.output import print_fields, print_json, print_table
from jobs.commands.progress import progress

_SHOWN_COMPONENTS = 5


def command(
    file: options.Observed,
    db: Annotated[str, Option(help="The database whose molecules are mixed.")],
    where: options.Where = None,
    wavelength_column: options.WavelengthColumn = None,
    flux_column: options.FluxColumn = None,
    error_column: options.ErrorColumn = None,
    wavelength_unit: options.WavelengthUnit = None,
    flux_unit: options.FluxUnit = None,
    redshift: options.Redshift = None,
    tau_silicate: options.TauSilicate = None,
    energy: options.Energy = None,
    shift: options.Shift = None,
    fwhm: options.Fwhm = None,
    remove_continuum: options.Continuum = True,
    remove_gas_lines: options.GasLines = True,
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
    reading = options.given(
        wavelength_column=wavelength_column,
        flux_column=flux_column,
        error_column=error_column,
        wavelength_unit=wavelength_unit,
        flux_unit=flux_unit,
    )
    treatment = options.given(
        redshift=redshift,
        tau_silicate=tau_silicate,
        energy=energy,
        shift=shift,
        fwhm=fwhm,
        remove_continuum=remove_continuum,
        remove_gas_lines=remove_gas_lines,
    )
    import screen
    from screen.analysis.window import Treatment
    from screen.formats.observations.reading import read_observation

    # A mistaken option should not wait for a large cube to be read.
    Treatment.of(**treatment)
    observation = read_observation(file, **reading)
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
