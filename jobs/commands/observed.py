"""What `diagnose` and `fit` share: their options, their outputs, and their reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.commands.options import parse_interval
from jobs.commands.output import note, print_fields
from schemas.errors import refuse_options

if TYPE_CHECKING:
    from screen.api.observations import Fit
    from screen.formats.observations.observation import Observation


def treatment_options(assumptions: dict[str, Any], cleaning: dict[str, Any]) -> dict[str, Any]:
    """As `screen.fit` takes them. A mistake should not wait for a large cube to be read."""
    from screen.analysis.treatment import Treatment

    options = assumptions | cleaning
    if "window" in options:
        options["window"] = parse_interval(options["window"])
    if "mask" in options:
        options["mask"] = list(map(parse_interval, options["mask"]))
    Treatment.of(**options)
    return options


def print_answer(fit: "Fit", written: dict[str, Any]) -> None:
    fields: dict[str, Any] = {"answer": fit.answer}
    for name, value in fit.values.items():
        digits = 0 if name == "mean_carbons" else 2
        told = "not constrained" if value is None else f"{value:.{digits}f}"
        low, high = fit.intervals[name]
        fields[name] = f"{told:<15}  90%: {low:.{digits}f} to {high:.{digits}f}"
    summary = fit.summary()
    fields |= dict.fromkeys(summary["missing_classes"], "not measured: the library cannot vary it")
    fields["residual"] = None if fit.residual is None else f"{fit.residual:.2f}"
    fields["window_um"] = ", ".join(f"{blue}-{red}" for blue, red in summary["window_um"]) or None
    if fit.library:
        fields |= {name: fit.settings[name] for name in ("field", "library")}
    print_fields(fields | written, as_json=False)


class Outputs:
    """The figure and a cube's maps. By default they are named after the input, in this folder."""

    def __init__(
        self,
        files: list[Path],
        observation: "Observation",
        command: str,
        plot: Path | None,
        no_plot: bool,
        maps: Path | None,
        overwrite: bool,
    ) -> None:
        """Whatever would be refused is refused here, before the work."""
        from screen.formats.outputs import Output, file_checksum

        stem = f"{files[0].name.removesuffix('.gz').rsplit('.', 1)[0]}-{command}"
        origin = " ".join([command, *sorted(map(file_checksum, files))])
        self._plot = self._maps = None
        if no_plot:
            refuse_options("does not go with --no-plot", plot=plot)
        else:
            from screen.plots.style import check_figure_output

            self._plot = Output(plot or Path(f"{stem}.png"), overwrite, origin)
            check_figure_output(self._plot)
        if observation.shape is None:
            why = "(or --out) is for a cube. For one spectrum, see --plot and --json"
            refuse_options(why, maps=maps)
        else:
            from screen.formats.observations.maps import check_maps_output

            self._maps = Output(maps or Path(f"{stem}.fits"), overwrite, origin)
            check_maps_output(self._maps)

    def write(self, result: "Fit") -> dict[str, Any]:
        written: dict[str, Any] = {"plot": None, "maps": None}
        if self._maps and result.maps:
            from screen.formats.observations.maps import write_maps

            sky = result.source.observation.header
            write_maps(result.maps, result.map_units, sky, result.settings, self._maps)
            written["maps"] = str(self._maps.path)
        elif self._maps:
            note(f"no maps are written: {result.answer}")
        if self._plot:
            from screen.plots.style import save_figure

            save_figure(result.plot(), self._plot)
            written["plot"] = str(self._plot.path)
        return written
