import numpy as np
import pytest

from schemas.bands import BAND_WINDOWS_UM
from schemas.errors import InputError
from screen.spectra.cascade import emit_lines
from screen.spectra.fields import Photons

COLUMNS = "spectrum_row, absorption(16.2, 16.6) as a, emission(10.5, 11.5) as e, peak(6, 6.6) as p"


def test_windows_of_line_lists_are_exact(benzenoids):
    rows = benzenoids.query("source = 'physics'", COLUMNS, sort="perron_root", limit=40)
    assert len(rows) == 40
    lines = benzenoids.spectra_at(rows["spectrum_row"]).lines
    for row, (wavenumbers, intensities) in zip(rows.iter_rows(named=True), lines, strict=True):
        microns = 1e4 / wavenumbers.astype(float)
        emitted = emit_lines(1e4 / microns[None], intensities[None].astype(float), Photons(6))[0]
        assert row["a"] == pytest.approx(intensities[abs(microns - 16.4) < 0.2].sum(), abs=1e-3)
        assert row["e"] == pytest.approx(emitted[abs(microns - 11) < 0.5].sum(), 0.01, 1e-6)
        if row["p"] is not None:
            near = abs(wavenumbers - 1e4 / row["p"]) < 0.51
            assert intensities[near].sum() >= intensities[abs(microns - 6.3) < 0.3].max()


def test_windows_of_bins_equal_the_stored_bands(benzenoids):
    window = "({}, {})".format(*BAND_WINDOWS_UM["7.7"])
    columns = f"absorption{window} / absorption_7_7 as a, EMISSION{window} / emission_7_7 as e"
    ratios = benzenoids.query("source = 'mlp'", columns)
    assert len(ratios) > 500
    np.testing.assert_allclose(ratios.to_numpy(), 1, rtol=5e-3)


def test_conditions_and_orders_on_windows_equal_filtering_afterwards(benzenoids):
    every = benzenoids.query("charge = 1", COLUMNS)
    expected = every.filter(every["p"] < 6.3).sort("a", descending=True, maintain_order=True)
    where = "charge = 1 and peak(6, 6.6) < 6.3"
    found = benzenoids.query(where, COLUMNS, sort="-absorption(16.6, 16.2)", limit=7)
    np.testing.assert_allclose(found.to_numpy(), expected.head(7).to_numpy(), rtol=1e-5)
    assert benzenoids.query("charge = 7", COLUMNS).columns == every.columns


def test_a_field_changes_emission_in_a_query(benzenoids):
    def share(field):
        columns = "emission_3_3 / emission(2.7, 300) as share"
        return benzenoids.query("n_carbon > 20", columns, field=field)["share"].to_numpy()

    assert (share("6000K") < share("6eV")).all()
    assert (share("6eV") < share("40000K")).all()


@pytest.mark.parametrize(
    "window", ["peak(6)", "peak(6, 6)", "peak(1500, 1600)", "emission(n_carbon, 7)", "peak(-1, 7)"]
)
def test_a_wrong_window_is_refused(benzenoids, window):
    with pytest.raises(InputError, match="µm"):
        benzenoids.query(sort=window)
