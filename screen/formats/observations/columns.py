"""Finding wavelength, flux, error and mask among a table's columns, whatever its format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from schemas.errors import InputError
from screen.formats.observations.units import is_spectral, parse_unit, to_micrometres
from screen.formats.tables import find_column
from screen.support.arrays import Array

# JWST's flags DO_NOT_USE and NON_SCIENCE. Its other flags only describe a pixel.
_UNUSABLE_FLAGS = 1 | 512
_ERROR_WORD = re.compile(
    r"[ef]?err(or)?s?|unc(ert\w*)?|sig(ma)?|std(e?v|dev|err)?|noise|rms|[de]f(lux|nu|lam)|flux(err\w*|unc)"
)
_WAVELENGTH_WORD = re.compile(r"\w*wave\w*|wav|lambda|lam|λ|wl|wvl|wn|freq\w*|microns?")
_FLUX_WORD = re.compile(r"\w*flux\w*|intens\w*|bright\w*|signal|[fsi]_?(nu|lam|lambda)|nufnu|sb")
# Columns that accompany a spectrum, and are none of its parts.
_OTHER_WORD = re.compile(
    r"back(ground)?|bkgd?|bg|sky|model|fit|lo|low|lower|hi|high|up|upper|min|max|var|variance|ivar|"
    r"weights?|snr|flags?|quality|id|index|row|order|line|pix(els?)?|npixels|channel|band|module|segment"
)


class Role(Enum):
    WAVELENGTH = auto()
    FLUX = auto()
    ERROR = auto()
    MASK = auto()
    OTHER = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Column:
    """`values` is None for a column of text, which only keeps the others' numbers right."""

    name: str
    values: Any
    unit: Any = None


@dataclass(frozen=True)
class Choice:
    """The columns that the user has named or numbered. An error column of "none" means none."""

    wavelength_column: str | int | None = None
    flux_column: str | int | None = None
    error_column: str | int | None = None

    @property
    def names(self) -> list[str]:
        return [str(name) for name in vars(self).values() if name is not None]


@dataclass(frozen=True)
class Found:
    """Spectra run along axis 0. `header` has a cube's sky coordinates."""

    wavelength: Column
    flux: Column
    error: Column | None = None
    header: Any = None


def role_of(name: str, unit: Any = None) -> Role:
    words = _words(name)

    def has(pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, words)) or bool(pattern.fullmatch("".join(words)))

    if words in (["mask"], ["dq"]):
        return Role.MASK
    is_flux = has(_FLUX_WORD)
    is_wavelength = not is_flux and (has(_WAVELENGTH_WORD) or is_spectral(unit))
    is_error = has(_ERROR_WORD) or (len(words) > 1 and words[0] in ("e", "d", "delta"))
    if has(_OTHER_WORD) or (is_wavelength and is_error):
        return Role.OTHER
    if is_error:
        return Role.ERROR
    return Role.WAVELENGTH if is_wavelength else Role.FLUX if is_flux else Role.UNKNOWN


def choose_columns(source: object, columns: Sequence[Column], choice: Choice) -> Found:
    """By the user's choice, else by name, else by position. Masked fluxes become NaN."""
    chooser = _Chooser(source, columns, choice)
    wavelength = chooser.wavelength()
    flux = chooser.flux(wavelength)
    error = chooser.error(wavelength, flux)
    if wavelength.values.ndim != 1 or flux.values.shape != wavelength.values.shape:
        raise InputError(
            f"{source} holds several spectra: save the one that you want as a file of its own"
        )
    for mask in chooser.with_role(Role.MASK):
        flux.values[is_masked(mask.name, mask.values)] = np.nan
    return Found(wavelength, flux, error)


def is_masked(name: str, values: Array) -> Array:
    """A DQ array holds JWST's flags. In a mask, as in astropy, anything but 0 is bad."""
    flags = np.nan_to_num(values).astype(np.int64)
    return (flags & _UNUSABLE_FLAGS if name.lower() == "dq" else flags) != 0


def table_columns(table: Any) -> list[Column]:
    """From an astropy table, with its masked values as NaN."""
    columns = []
    for name, column in table.columns.items():
        is_numeric = getattr(column, "dtype", np.dtype(object)).kind in "fiub"
        values = plain_values(column).squeeze().astype(float) if is_numeric else None
        columns.append(Column(name, values, getattr(column, "unit", None) or None))
    return columns


def plain_values(values: Any) -> Array:
    """Without the unit, and with NaN where a NumPy or an astropy mask hides a value."""
    plain = np.asarray(getattr(values, "unmasked", values))
    if plain.dtype.kind != "f":
        plain = plain.astype(float)
    mask = getattr(values, "mask", None)
    return np.where(mask, np.nan, plain) if isinstance(mask, np.ndarray) and mask.any() else plain


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.lower())


class _Chooser:
    def __init__(self, source: object, columns: Sequence[Column], choice: Choice) -> None:
        self._source = source
        self._choice = choice
        self._all = columns
        self._numeric = [column for column in columns if column.values is not None]
        self._has_names = any(
            role_of(each.name, each.unit) != Role.UNKNOWN for each in self._numeric
        )
        if len(self._numeric) < 2:
            raise InputError(f"{source} has no columns of wavelength and flux")

    def with_role(self, role: Role, *taken: Column) -> list[Column]:
        return [each for each in self._free(*taken) if role_of(each.name, each.unit) == role]

    def wavelength(self) -> Column:
        if self._choice.wavelength_column is not None:
            return self._named(self._choice.wavelength_column)
        if not self._has_names:
            first = self._numeric[0]
            counts_rows = (
                len(self._numeric) > 2
                and (np.diff(first.values) == 1).all()
                and first.values[0] <= 1
            )
            return self._only("wavelength", self._numeric if counts_rows else [first])
        candidates = self.with_role(Role.WAVELENGTH) or self.with_role(Role.UNKNOWN)[:1]
        distinct = [each for each in candidates[1:] if not _same_axis(each, candidates[0])]
        return self._only("wavelength", candidates[:1] + distinct)

    def flux(self, wavelength: Column) -> Column:
        if self._choice.flux_column is not None:
            return self._named(self._choice.flux_column, wavelength)
        if not self._has_names:
            free = self._free(wavelength)
            is_in_order = wavelength is self._numeric[0] and not any(each.name for each in free)
            return self._only("flux", free[:1] if is_in_order else free)
        candidates = self.with_role(Role.FLUX, wavelength) or self.with_role(
            Role.UNKNOWN, wavelength
        )
        plain = [each for each in candidates if _words(each.name) == ["flux"]]
        return self._only("flux", plain or candidates)

    def error(self, wavelength: Column, flux: Column) -> Column | None:
        wanted = self._choice.error_column
        if wanted is not None:
            return None if str(wanted).lower() == "none" else self._named(wanted, wavelength, flux)
        if not self._has_names:
            free = self._free(wavelength, flux)
            is_third = len(free) == 1 and free[0] is self._numeric[2]
            if free and not (is_third and not (free[0].values < 0).any()):
                raise self._question("error", free)
            return free[0] if free else None
        candidates = self.with_role(Role.ERROR, wavelength, flux)
        own = [each for each in candidates if _label(each) == _label(flux)]
        has_rivals = bool(self.with_role(Role.FLUX, wavelength, flux))
        if not own and has_rivals:
            # Such an error is another flux's, or cannot be told from it.
            unlabelled = [each for each in candidates if not _label(each)]
            if unlabelled:
                raise self._question("error", unlabelled)
            return None
        return self._only("error", own or candidates) if candidates else None

    def _free(self, *taken: Column) -> list[Column]:
        return [each for each in self._numeric if all(each is not other for other in taken)]

    def _named(self, wanted: str | int, *taken: Column) -> Column:
        column = self._all[find_column(self._source, [each.name for each in self._all], wanted)]
        if column.values is None:
            raise InputError(f"{self._source}: the column {wanted} does not hold numbers")
        if any(column is other for other in taken):
            raise InputError(f"{self._source}: the column {wanted} is used twice")
        return column

    def _only(self, part: str, candidates: list[Column]) -> Column:
        if len(candidates) != 1:
            raise self._question(part, candidates or self._numeric)
        return candidates[0]

    def _question(self, part: str, candidates: list[Column]) -> InputError:
        numbers = {id(column): str(number) for number, column in enumerate(self._all, 1)}
        listed = ", ".join(each.name or numbers[id(each)] for each in candidates[:12])
        or_none = ", or say --error-column none" if part == "error" else ""
        return InputError(
            f"{self._source}: which column is the {part} ({listed})? "
            f"Name or number it with --{part}-column{or_none}"
        )


def _label(column: Column) -> set[str]:
    """What tells a column from others of its kind, such as the HII of flux_HII and unc_HII."""
    words = [word for word in _words(column.name) if word not in ("flux", "e", "d", "delta")]
    unit_words = _words(column.unit) if isinstance(column.unit, str) else []
    return {word for word in words if not _ERROR_WORD.fullmatch(word) and word not in unit_words}


def _same_axis(first: Column, second: Column) -> bool:
    """A table may give both wavelengths and wavenumbers."""
    if not all(is_spectral(parse_unit(each.unit)) for each in (first, second)):
        return False
    one, other = (to_micrometres(each.values, each.unit) for each in (first, second))
    return np.allclose(one, other, rtol=1e-3, equal_nan=True)
