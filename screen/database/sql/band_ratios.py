"""Astronomers write 11.2/3.3 for a ratio of two bands, which SQL would take for a number."""

from sqlglot import exp

from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.errors import InputError

# A number in this range, in µm, may be meant as a band.
_WAVELENGTHS = (2.5, 25.0)
_BAND_AT = {float(band): band for band in BAND_WINDOWS_UM} | {11.3: "11.2"}


def with_band_ratios(tree: exp.Expr) -> exp.Expr:
    """Put the bands' emission columns into each division of one wavelength by another."""
    # Inner divisions go first, so that the outer ones no longer look like constants.
    for division in reversed(list(tree.find_all(exp.Div))):
        above = _numerator_wavelengths(division.this)
        below = _wavelengths(division.expression)
        if above and below and any(map(_has_decimals, above + below)):
            for number in above + below:
                number.replace(_emission_column(number))
    return tree


def refuse_bare_wavelengths(tree: exp.Expr) -> None:
    """On its own, 11.2 is only a number, and would sort or compare nothing."""
    for number in filter(_has_decimals, _wavelengths(tree)):
        raise InputError(
            f"{number.this} is only a number here: name a band's column, such as emission_11_2, "
            "or a ratio, such as 11.2/3.3"
        )


def is_ratio(tree: exp.Expr) -> bool:
    """Whether a tree that came from `with_band_ratios` divides emission by emission."""
    columns = [column.name for column in tree.find_all(exp.Column)]
    are_bands = all(name.startswith("emission_") for name in columns)
    return isinstance(tree, exp.Div) and len(columns) > 1 and are_bands


def _numerator_wavelengths(numerator: exp.Expr) -> list[exp.Literal]:
    """In `3 * 6.2/11.2`, the 3 is a factor."""
    last_factor = numerator.expression if isinstance(numerator, exp.Mul) else numerator
    return _wavelengths(last_factor) or _wavelengths(numerator)


def _wavelengths(tree: exp.Expr) -> list[exp.Literal]:
    """The numbers that could be wavelengths, if the tree has no column."""
    if tree.find(exp.Column):
        return []
    numbers = (literal for literal in tree.find_all(exp.Literal) if literal.is_number)
    return [each for each in numbers if _WAVELENGTHS[0] <= float(each.this) <= _WAVELENGTHS[1]]


def _has_decimals(number: exp.Literal) -> bool:
    return not float(number.this).is_integer()


def _emission_column(number: exp.Literal) -> exp.Column:
    if float(number.this) not in _BAND_AT:
        raise InputError(
            f"the table has no band at {number.this} µm: a ratio takes "
            f"{', '.join(BAND_WINDOWS_UM)}. For plain numbers, write their quotient"
        )
    return exp.column(band_column("emission", _BAND_AT[float(number.this)]))
