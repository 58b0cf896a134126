from pathlib import Path
from typing import Any

from jobs.commands import options
from jobs.commands.output import print_fields, print_json


def command(
    file: options.Observed,
    wavelength_unit: options.WavelengthUnit = None,
    flux_unit: options.FluxUnit = None,
    redshift: options.Redshift = None,
    tau_silicate: options.TauSilicate = None,
    energy: options.Energy = None,
    shift: options.Shift = None,
    fwhm: options.Fwhm = None,
    remove_continuum: options.Continuum = True,
    remove_gas_lines: options.GasLines = True,
    model: options.Model = None,
    plot: options.Plot = None,
    no_plot: options.NoPlot = False,
    maps: options.Maps = None,
    as_json: options.Json = False,
) -> None:
    """Give probabilities of charge and size for an observed spectrum or cube."""
    given = options.given(locals(), *options.TREATMENT, "model")
    import screen

    outputs = Outputs(file, "diagnose", plot, no_plot, maps)
    diagnosis = screen.diagnose(file, **given)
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


def as_text(value: dict[str, float] | float | None) -> str | None:
    if isinstance(value, dict):
        return ", ".join(f"{name} {share:.2f}" for name, share in value.items()) or None
    return None if value is None else f"{value:.2f}"


def context_fields(result: dict[str, Any]) -> dict[str, Any]:
    window = ", ".join(f"{blue}-{red}" for blue, red in result["window_um"]) or None
    return {"window_um": window, "plot": result["plot"], "maps": result["maps"]}


class Outputs:
    """The figure and a cube's maps. By default they are named after the input, in this folder."""

    def __init__(
        self, file: Path, command: str, plot: Path | None, no_plot: bool, maps: Path | None
    ) -> None:
        stem = f"{file.name.removesuffix('.gz').rsplit('.', 1)[0]}-{command}"
        self._plot = None if no_plot else plot or Path(f"{stem}.png")
        self._maps = maps or Path(f"{stem}.fits")

    def write(self, result: Any) -> dict[str, Any]:
        if result.maps:
            from screen.observations.maps import write_maps

            write_maps(result.maps, result.source.observation.header, self._maps)
        if self._plot:
            from screen.plots.style import save_figure

            save_figure(result.plot(), self._plot)
        return {
            "plot": self._plot and str(self._plot),
            "maps": str(self._maps) if result.maps else None,
        }
