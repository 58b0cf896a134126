"""The grid of 11.2/3.3 against 11.2/7.7, on which size and ionisation are read."""

import numpy as np
import polars as pl

from schemas.bands import BAND_WINDOWS_UM
from screen.analysis.library import FINE_CENTRES, Library

IONISED_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_N_SIZES = 6


def ratio_grid(library: Library, stretch_scale: float) -> pl.DataFrame:
    """Mixtures of neutral and cationic hydrocarbons of each size, in the library's first field."""
    emitted = library.emitted[0]
    fluxes = {"3.3": emitted[:, -1] * stretch_scale}
    for band in ("7.7", "11.2"):
        blue, red = BAND_WINDOWS_UM[band]
        fluxes[band] = emitted[:, :-1] @ ((blue < 1e4 / FINE_CENTRES) & (red > 1e4 / FINE_CENTRES))
    sizes = library.column("n_carbon")
    breaks = np.geomspace(sizes.min(), sizes.max(), _N_SIZES + 1)[1:-1]
    is_plain = pl.col("n_nitrogen") + pl.col("n_oxygen") == 0
    means = (
        library.table.with_columns(**fluxes, size=np.digitize(sizes, breaks))
        .filter(is_plain, pl.col("charge").is_in([0, 1]))
        .group_by("size", "charge")
        .agg(pl.mean("n_carbon", *fluxes))
    )
    ionised = pl.col("ionised_share")
    weight = pl.when(charge=1).then(ionised).otherwise(1 - ionised)
    mixed = {band: (weight * pl.col(band)).sum() for band in fluxes}
    return (
        means.join(pl.DataFrame({"ionised_share": IONISED_SHARES}), how="cross")
        .group_by("size", "ionised_share")
        .agg(
            pl.mean("n_carbon").round().cast(pl.Int32),
            *(
                (mixed["11.2"] / mixed[band]).round_sig_figs(4).alias(f"11.2/{band}")
                for band in ("3.3", "7.7")
            ),
        )
        .select("n_carbon", "ionised_share", "11.2/3.3", "11.2/7.7")
        .sort("n_carbon", "ionised_share")
    )
