"""Sets of options that several commands take, and pass on together."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from jobs.commands import options


class Group(dict[str, Any]):
    """A command's parameter of such a type stands for all of its options.

    The command gets those that the user has set, by name.
    """


class Selection(Group):
    """Which rows of a database."""

    where: options.Where = None
    sort: Annotated[
        list[str] | None,
        Option(help='Columns or expressions; "-NAME" or "NAME desc" for largest first.'),
    ] = None
    limit: options.Limit = None
    ids: Annotated[
        list[int] | None, Option("--id", min=0, max=2**62, help="A molecule_id; may be repeated.")
    ] = None
    smiles: Annotated[str | None, Option("--smiles", help="One molecule, in any spelling.")] = None
    formula: Annotated[str | None, Option(help="A formula, such as C24H12.")] = None
    smarts: Annotated[
        str | None, Option(help="A substructure. Unsaturated ring atoms are aromatic.")
    ] = None


class FileColumns(Group):
    """Where a file has its molecules."""

    smiles_column: Annotated[
        str | None, Option(help="The name or number of the file's SMILES column.")
    ] = None
    charge_column: Annotated[
        str | None, Option(help="The name or number of the file's charge column, or none.")
    ] = None


class Benzenoids(Group):
    """The libraries that are enumerated."""

    max_hexagons: Annotated[
        int | None, Option(help="Every benzenoid of up to this many hexagons.")
    ] = None
    max_hydrogens: Annotated[
        int | None, Option(help="Every benzenoid with up to this many hydrogens: the compact ones.")
    ] = None
    formula: Annotated[str | None, Option(help="Every benzenoid isomer, as of C42H18.")] = None


class Derivatives(Group):
    """The library of changed parents."""

    derivatives_of: Annotated[
        str | None,
        Option(
            metavar="SMILES|FILE", help="Change each site of these parents; commas part SMILES."
        ),
    ] = None
    groups: Annotated[
        str | None,
        Option(
            help="Some of cyano,ethynyl,methyl,hydroxyl,nitrogen,protonation,hydrogenation; all."
        ),
    ] = None
    max_substitutions: Annotated[
        int | None, Option(help="The most changes in one derivative; 1.")
    ] = None


class Filters(Group):
    """Conditions on a library's molecules."""

    carbons: Annotated[str | None, Option(metavar="MIN:MAX", help="Range of carbon atoms.")] = None
    hydrogens: Annotated[str | None, Option(metavar="MIN:MAX", help="Range of hydrogen atoms.")] = (
        None
    )
    condensation: Annotated[
        str | None, Option(help="Keep only cata- or pericondensed: cata, peri.")
    ] = None
    kekulean: Annotated[
        bool | None,
        Option("--kekulean/--non-kekulean", help="With, or without, a Kekulé structure."),
    ] = None
    planar: Annotated[
        bool | None, Option("--planar/--non-planar", help="Without, or with, a cove or fjord.")
    ] = None


class Reading(Group):
    """How to read an observed spectrum."""

    wavelength_column: Annotated[
        str | None, Option(help="The wavelength column's name or number.")
    ] = None
    flux_column: Annotated[str | None, Option(help="The flux column's name or number.")] = None
    error_column: Annotated[
        str | None, Option(help="The error column's name or number, or none.")
    ] = None
    wavelength_unit: Annotated[
        str | None, Option(help="For files that do not state it: um, nm, cm-1, ...")
    ] = None
    flux_unit: Annotated[
        str | None, Option(help="For files that do not state it: Jy, MJy/sr, W/m2/um, ...")
    ] = None


class Assumptions(Group):
    """What is assumed about an observed source."""

    redshift: Annotated[float | None, Option(help="The source's redshift; 0.")] = None
    tau_silicate: Annotated[
        float | None, Option(help="Optical depth of a dust screen at 9.7 µm; fitted by default.")
    ] = None
    field: options.Field = None
    energy: options.Energy = None
    shift: options.Shift = None
    fwhm: Annotated[
        float | None, Option(help="The width of the model's lines, in cm-1; about 1% of each.")
    ] = None
    stretch_scale: options.StretchScale = None


class Cleaning(Group):
    """What of an observed spectrum is fitted."""

    window: Annotated[
        str | None, Option(metavar="MIN:MAX", help="Rest wavelengths to fit, in µm; 2.75:20.")
    ] = None
    mask: Annotated[
        list[str] | None, Option(metavar="MIN:MAX", help="Rest µm to leave out; may be repeated.")
    ] = None
    remove_continuum: Annotated[
        bool,
        Option("--remove-continuum/--keep-continuum", help="Fit a continuum, or assume none."),
    ] = True
    remove_gas_lines: Annotated[bool, Option("--remove-gas-lines/--keep-gas-lines")] = True


def with_groups_spelt_out(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it: with one parameter for each option."""
    groups: dict[str, type[Group]] = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        keyword = parameter.replace(kind=parameter.KEYWORD_ONLY)
        if parameter.annotation not in Group.__subclasses__():
            parameters.append(keyword)
            continue
        groups[name] = parameter.annotation
        for option, annotation in inspect.get_annotations(groups[name]).items():
            default = getattr(groups[name], option)
            parameters.append(keyword.replace(name=option, annotation=annotation, default=default))

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            own = {option: values.pop(option) for option in inspect.get_annotations(group)}
            values[name] = group(options.given(**own))
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
