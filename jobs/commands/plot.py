from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import groups, options


def command(
    *,
    database: options.Database,
    out: Annotated[Path, Option(help="A .png, .pdf or .svg file.")],
    kind: Annotated[str, Option(help="spectra, charges, sum, structures or density.")] = "spectra",
    selection: groups.Selection,
    unit: Annotated[str | None, Option(help="um (the default) or cm-1.")] = None,
    span: Annotated[str | None, Option("--range", metavar="MIN:MAX", help="In that unit.")] = None,
    emission: Annotated[
        bool, Option("--emission", help="Implied by --energy, --field and --temperature.")
    ] = False,
    energy: options.Energy = None,
    field: options.Field = None,
    temperature: Annotated[
        str | None, Option(help="cascade (the default), peak, or kelvin.")
    ] = None,
    profile: Annotated[
        str | None, Option(help="lorentzian (the default), gaussian or drude.")
    ] = None,
    fwhm: options.Fwhm = None,
    shift: options.Shift = None,
    x: Annotated[str | None, Option(help="A density map's column or ratio; n_carbon.")] = None,
    y: Annotated[str | None, Option(help="A density map's column or ratio; 11.2/3.3.")] = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw spectra, structures or a density map of a selection."""
    rendering = options.given(
        energy_ev=energy,
        temperature=_kelvin_or_word(temperature),
        profile=profile,
        fwhm=fwhm,
        shift=shift,
    )
    draws_spectra = kind not in ("density", "structures")
    if emission or energy is not None or temperature is not None or (field and draws_spectra):
        rendering["emission"] = True
    axes = options.given(unit=unit, x=x, y=y, log_x=log_x, log_y=log_y)
    if span is not None:
        axes["limits"] = options.parse_interval(span)
    import screen
    from screen.formats.outputs import Output
    from screen.plots.style import check_figure_output, save_figure

    opened = screen.open(database)
    output = Output(out, overwrite, opened.manifest.origin)
    check_figure_output(output)
    save_figure(opened.plot(kind, field=field, **selection, **rendering, **axes), output)
    print(out)


def _kelvin_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text
