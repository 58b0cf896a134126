"""What is assumed about an observed source, and done to its spectrum."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field as Bounds

from schemas.errors import InputError
from schemas.validation import Record
from screen.formats.fields import read_field
from screen.spectra.anharmonicity import STRETCH_SCALE
from screen.spectra.fields import Field, chosen_field
from screen.support.quantities import magnitude, spectral_range

FULL_WINDOW_UM = (2.75, 20.0)
# Where the user names no field, the fits take these in turn: a galaxy's, a reflection nebula's
# and an H II region's.
USUAL_FIELDS = tuple(map(Field.of, ("isrf", "17000 K", "40000 K")))
_UNITS = {"shift": "1/cm", "fwhm": "1/cm", "redshift": "", "tau_silicate": ""}


class Treatment(Record):
    """docs/observations.md explains each field. None leaves a setting to the fit."""

    redshift: Annotated[float, Bounds(ge=-0.01, le=20)] | None = None
    tau_silicate: Annotated[float, Bounds(ge=0, le=20)] | None = None
    field: Any = None
    shift: Annotated[float, Bounds(ge=-200, le=200)] = 0.0
    fwhm: Annotated[float, Bounds(ge=1, le=300)] | None = None
    stretch_scale: Annotated[float, Bounds(ge=0.05, le=20)] = STRETCH_SCALE
    window: tuple[float, float] = FULL_WINDOW_UM
    mask: list[tuple[float, float]] = []
    remove_continuum: bool = True
    remove_gas_lines: bool = True

    @classmethod
    def of(cls, field: Any = None, energy: Any = None, **options: Any) -> Treatment:
        """From a user's options, any of which may be a Quantity."""
        options = {name: value for name, value in options.items() if value is not None}
        for name in options.keys() & _UNITS.keys():
            options[name] = magnitude(options[name], _UNITS[name], name)
        if "window" in options:
            options["window"] = _range(options["window"], "the window")
        masks = options.get("mask", [])
        is_one_range = len(masks) == 2 and np.ndim(masks[0]) == 0
        options["mask"] = [_range(each, "a mask") for each in ([masks] if is_one_range else masks)]
        options["field"] = chosen_field(None if field is None else read_field(field), energy)
        return cls.checked(options, "options")

    @property
    def fields(self) -> tuple[Field, ...]:
        return (self.field,) if self.field else USUAL_FIELDS

    @property
    def stretching(self) -> float:
        """Observed over rest wavelength."""
        return 1 + (self.redshift or 0)

    def described(self) -> dict[str, Any]:
        fields = ", ".join(map(str, self.fields))
        return self.model_dump(exclude={"field"}) | {
            "field": fields,
            "redshift": self.redshift or 0,
        }


def _range(ends: Any, name: str) -> tuple[float, float]:
    if len(ends) == 2 and np.ndim(ends[0]) == 0:
        blue, red = sorted(spectral_range(ends, "um", name))
        if 0 <= blue < red and blue < FULL_WINDOW_UM[1] and red > FULL_WINDOW_UM[0]:
            return blue, red
    raise InputError(f"{name} is two different rest wavelengths in µm, that reach into 2.75 to 20")
