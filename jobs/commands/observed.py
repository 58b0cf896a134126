"""What `diagnose` and `fit` share: reading the file, their outputs, and their reports."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from jobs.commands.output import note
from schemas.errors import refuse_options

if TYPE_CHECKING:
    from screen.formats.observations.observation import Observation


def read_observed(file: Path, reading: dict[str, Any], treatment: dict[str, Any]) -> "Observation":
    from screen.analysis.window import Treatment
    from screen.formats.observations.reading import read_observation

    # A mistaken option should not wait for a large cube to be read.
    Treatment.of(**treatment)
    return read_observation(file, **reading)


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
        self,
        file: Path,
        observation: "Observation",
        command: str,
        plot: Path | None,
        no_plot: bool,
        maps: Path | None,
        overwrite: bool,
    ) -> None:
        """Whatever would be refused is refused here, before the work."""
        from screen.formats.outputs import Output, file_checksum

        stem = f"{file.name.removesuffix('.gz').rsplit('.', 1)[0]}-{command}"
        origin = f"{command} {file_checksum(file)}"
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

    def write(self, result: Any) -> dict[str, Any]:
        written: dict[str, Any] = {"plot": None, "maps": None}
        if self._maps and result.maps:
            from screen.formats.observations.maps import write_maps

            write_maps(result.maps, result.source.observation.header, self._maps)
            written["maps"] = str(self._maps.path)
        elif self._maps:
            note(f"no maps are written: {result.answer}")
        if self._plot:
            from screen.plots.style import save_figure

            save_figure(result.plot(), self._plot)
            written["plot"] = str(self._plot.path)
        return written
