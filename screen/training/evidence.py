"""Which groups an engine has earned the right to answer for, in each charge."""

import numpy as np

from schemas.grid import CENTRES
from schemas.model_card import Domain, EngineCard, Evidence
from screen.structures.groups import GROUP_BIT
from screen.support.arrays import Array
from screen.training.calibration import Trial

# The most that the median row may be off: in its low band and in the place of the group's own
# band, in cm⁻¹, and as a factor in that band's strength. The low band's aim is 40, and its limit
# allows for a trial's engine having less data and training than the final one.
MAX_EMD = 45.0
MAX_BAND_SHIFT = 40.0
MAX_BAND_FACTOR = 3.0
_ALIPHATIC_STRETCHES = (2500, 3000)
_TRIPLE_BOND_STRETCH = (1900, 2400)
# In cm⁻¹: where a group has a stretch, and plain PAHs have nothing.
OWN_BANDS = {
    "nitrile group": _TRIPLE_BOND_STRETCH,
    "ethynyl group": (3200, 3500),
    "hydroxyl group": (3300, 3800),
    "ring NH": (3250, 3700),
    "amino group": (3250, 3700),
    "methyl group": _ALIPHATIC_STRETCHES,
    "saturated ring carbon": _ALIPHATIC_STRETCHES,
}
# In km/mol. A band that is fainter in both DFT and the prediction is not judged.
_FAINT = 10.0
# Of a spectrum's total. A band with less has no place to speak of.
_LEAST_SHARE = 0.002
_ALWAYS_ANSWERED = "aromatic carbon"


def tested_domain(
    card: EngineCard,
    trial: Trial | None,
    min_rows: int,
    before: dict[int, Domain],
) -> dict[int, Domain]:
    """Keep those of the card's groups that pass the trial, and those of a starting model.

    To pass, a group needs at least `min_rows` rows in that charge.
    """
    domain = {}
    for charge, facts in card.domain.items():
        earlier = before.get(charge)
        trusted = [_ALWAYS_ANSWERED, *(earlier.groups if earlier else ())]
        candidates = [name for name in facts.groups if name not in trusted]
        passed, evidence = (
            _sift(trial, candidates, charge, card.main_level, min_rows) if trial else ([], {})
        )
        changes = {
            "groups": [name for name in facts.groups if name in trusted or name in passed],
            "evidence": (earlier.evidence if earlier else {}) | evidence,
        }
        domain[charge] = facts.model_copy(update=changes)
    return domain


def _sift(
    trial: Trial, candidates: list[str], charge: int, level: str, min_rows: int
) -> tuple[list[str], dict[str, Evidence]]:
    """Refuse the worst group, and judge the rest without its rows, until all that are left pass.

    So a group does not answer for the faults of another that shares its molecules.
    """
    groups = trial.references.molecules["groups"]
    usable = (trial.references.charges == charge) & np.isfinite(trial.errors)
    evidence: dict[str, Evidence] = {}
    while True:
        rows = {name: usable & (groups & GROUP_BIT[name] > 0) for name in candidates}
        evidence |= {
            name: _weaker_evidence(trial, name, own, level)
            for name, own in rows.items()
            if own.any()
        }
        excesses = {
            name: _excess(evidence[name]) if own.sum() >= min_rows else np.inf
            for name, own in rows.items()
        }
        worst = max(candidates, key=excesses.__getitem__, default=None)
        if worst is None or excesses[worst] <= 1:
            return candidates, evidence
        candidates = [name for name in candidates if name != worst]
        usable &= ~rows[worst]


def _excess(evidence: Evidence) -> float:
    """Its worst figure, as a multiple of the most that is allowed."""
    return max(
        evidence.emd / MAX_EMD,
        (evidence.band_shift or 0) / MAX_BAND_SHIFT,
        (evidence.band_factor or 1) / MAX_BAND_FACTOR,
    )


def _weaker_evidence(trial: Trial, group: str, rows: Array, level: str) -> Evidence:
    """That of all rows, unless those at the level that users get fail by themselves.

    An amino group, for one, is flat at 4-31G and a pyramid at 6-31G*.
    """
    at_level = rows & (trial.references.levels == level)
    if at_level.any() and _excess(own := _evidence(trial, group, at_level)) > 1:
        return own
    return _evidence(trial, group, rows)


def _evidence(trial: Trial, group: str, rows: Array) -> Evidence:
    shift = factor = None
    if group in OWN_BANDS:
        true = trial.references.spectra.take(rows)
        shifts, factors = band_errors(true.intensity, trial.intensity[rows], OWN_BANDS[group])
        shift = _median(np.abs(shifts))
        factor = _median(np.maximum(factors, 1 / factors)[true.absolute])
    return Evidence(
        n_rows=rows.sum(),
        emd=np.median(trial.errors[rows]).round(2),
        band_shift=shift,
        band_factor=factor,
    )


def band_errors(true: Array, predicted: Array, window: tuple[float, float]) -> tuple[Array, Array]:
    """How far each row's band is moved, in cm⁻¹, and its strength over DFT's.

    The shift is NaN where DFT has next to nothing there.
    """
    inside = (window[0] < CENTRES) & (window[1] > CENTRES)
    strengths = np.stack([true[:, inside], predicted[:, inside]]) + 1e-9
    totals = strengths.sum(axis=2)
    centres = strengths @ CENTRES[inside] / totals
    has_band = totals[0] > _LEAST_SHARE * true.sum(axis=1)
    floored = np.maximum(totals, _FAINT)
    return np.where(has_band, centres[1] - centres[0], np.nan), floored[1] / floored[0]


def _median(values: Array) -> float | None:
    known = values[np.isfinite(values)]
    return round(float(np.median(known)), 2) if len(known) else None
