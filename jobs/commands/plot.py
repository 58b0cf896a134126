from pathlib import Path
from typing import Annotated

from typer import Option

from jobs.commands import options


def command(
    database: options.Database,
    out: Annotated[Path, Option(help="A .png, .pdf or .svg file.")],
    kind: Annotated[str, Option(help="spectra, charges, sum, structures or density.")] = "spectra",
    where: options.Where = None,
    sort: options.Sort = None,
    limit: options.Limit = None,
    ids: options.Ids = None,
    smiles: options.LookUpSmiles = None,
    formula: options.Formula = None,
    smarts: options.Smarts = None,
    unit: Annotated[str | None, Option(help="um (the default) or cm-1.")] = None,
    span: Annotated[str | None, Option("--range", metavar="MIN:MAX", help="In that unit.")] = None,
    emission: Annotated[
        bool, Option("--emission", help="Implied by --energy and --temperature.")
    ] = False,
    energy: options.Energy = None,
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
) -> None:
    """Draw spectra, structures or a density map of a selection."""
    names = ("unit", "temperature", "profile", "fwhm", "shift", "x", "y", "log_x", "log_y")
    given = options.given(locals(), *options.SELECTION, *names)
    import screen
    from screen.plots.style import check_figure_path, save_figure

    check_figure_path(out)
    if temperature and temperature.replace(".", "", 1).isdecimal():
        given["temperature"] = float(temperature)
    if emission or energy is not None or temperature:
        given |= {"emission": True} | ({} if energy is None else {"energy_ev": energy})
    limits = span and options.parse_interval(span)
    save_figure(screen.open(database).plot(kind, limits=limits, **given), out)
    print(out)
