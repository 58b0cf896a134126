"""`fit` on real sources: its residuals, and how far its answers move with what is chosen."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import spearmanr

import screen
from schemas.bands import BAND_WINDOWS_UM

SOURCES = {
    "NGC 7023": "sample_data_NGC7023.tbl",
    "VV114E": "sample_data_VV114E.tbl",
    "Orion D2": "Orion_D2_ISO-SWS_merged.ipac",
    "Lai template": "Lai2020_1C_akari_spitzer.ecsv",
}
_SETTINGS: tuple[dict[str, Any], ...] = (
    {},
    {"window": (2.75, 15.3)},
    {"carbons": (20, 100)},
    {"carbons": (20, 200)},
)


def observations(folder: Path) -> dict[str, pl.DataFrame]:
    rows = [
        {"source": name, "setting": str(options or "defaults")}
        | described(screen.fit(folder / file, **options))
        for name, file in SOURCES.items()
        for options in _SETTINGS
    ]
    correlation, n_pixels = cube_correlation(screen.fit(folder / "sample_data_NGC7023.fits").maps)
    return {
        "observations": pl.DataFrame(rows),
        "cube": pl.DataFrame({"rank_correlation": [correlation], "n_pixels": [n_pixels]}),
    }


def described(fit: Any) -> dict[str, Any]:
    band = fit.curves.filter(pl.col("wavelength").is_between(*BAND_WINDOWS_UM["6.2"]))
    observed = band["flux"] - band["continuum"] - band["other_features"]
    row = {"answer": fit.answer, "residual": fit.residual}
    row["fitted_6_2"] = band["molecules"].sum() / observed.sum()
    for name in ("ionised_share", "mean_carbons"):
        row[name] = fit.values[name]
        row[f"{name}_low"], row[f"{name}_high"] = fit.intervals[name]
    return row


def cube_correlation(maps: dict[str, np.ndarray]) -> tuple[float, int]:
    """The rank correlation of the ionised share with the 6.2/11.2 µm ratio, and the pixels."""
    pairs = np.array([maps[name].ravel() for name in ("ionised_share", "ratio_6_2_to_11_2")])
    known = pairs[:, np.isfinite(pairs).all(axis=0)]
    return spearmanr(*known).statistic, known.shape[1]
