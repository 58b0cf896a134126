"""One spectrum from the segments that an instrument delivers."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from schemas.errors import InputError
from screen.formats.observations.observation import Observation

# Apertures and calibration make neighbouring segments differ, but not by this factor.
_MOST_MISMATCH = 3.0
_LEAST_SHARED_POINTS = 5
# An overlap sets the scale only if its flux is known to this share.
_MOST_UNCERTAINTY = 0.03


def join(segments: dict[str, Observation]) -> Observation:
    """By their names. Segments are scaled to meet where they overlap, and cut in the middle there.

    The whole keeps the flux of the typical segment.
    """
    names = sorted(segments, key=lambda name: segments[name].wavelength[0])
    first = segments[names[0]]
    if len(names) == 1:
        return first
    for name, segment in segments.items():
        if segment.shape or segment.is_absorption:
            kind = "a cube" if segment.shape else "an absorption spectrum"
            raise InputError(f"{name} is {kind}, and only emission spectra can be joined")
        if segment.power_unit != first.power_unit:
            raise InputError(
                f"{name} and {names[0]} are not per the same area of sky: convert one of them"
            )
    factors = np.cumprod([1, *(_step(segments, *pair) for pair in pairwise(names))])
    factors /= np.median(factors)
    ordered = [segments[name] for name in names]
    cuts = [(blue.wavelength[-1] + red.wavelength[0]) / 2 for blue, red in pairwise(ordered)]
    parts = []
    for segment, factor, (low, high) in zip(
        ordered, factors, pairwise([0, *cuts, np.inf]), strict=True
    ):
        kept = (low <= segment.wavelength) & (segment.wavelength < high)
        error = segment.flux * np.nan if segment.error is None else segment.error
        values = np.vstack([segment.flux, error]) * (factor * segment.scale / first.scale)
        parts.append(np.vstack([segment.wavelength, values])[:, kept])
    microns, flux, error = np.hstack(parts)
    return replace(first, wavelength=microns, flux=flux[None], error=error[None])


def _step(segments: dict[str, Observation], blue_name: str, red_name: str) -> float:
    """What the redder of two neighbours is multiplied by to meet the bluer."""
    blue, red = segments[blue_name], segments[red_name]
    span = blue.wavelength[[0, -1]]
    if red.wavelength[-1] <= span[1] or red.wavelength[0] <= span[0]:
        raise InputError(
            f"of {blue_name} and {red_name}, one has all the other's wavelengths. Several files "
            "are joined as parts of one spectrum: fit each source by itself"
        )
    shared = red.wavelength <= span[1]
    if shared.sum() < _LEAST_SHARED_POINTS:
        return 1.0
    of_red = red.flux[0, shared] * red.scale
    of_blue = np.interp(red.wavelength[shared], blue.wavelength, blue.flux[0]) * blue.scale
    levels = np.median([of_blue, of_red], axis=1)
    scatter = np.median(np.abs(np.diff([of_blue, of_red])), axis=1) / np.sqrt(shared.sum())
    if not (scatter < _MOST_UNCERTAINTY * levels).all():
        return 1.0
    step = float(levels[0] / levels[1])
    if not 1 / _MOST_MISMATCH < step < _MOST_MISMATCH:
        raise InputError(
            f"where they overlap, {blue_name} is {step:.3g} times as bright as {red_name}: "
            "are they of one source, and are their units right?"
        )
    return step
