import numpy as np
import pytest
from scipy.integrate import quad

import screen
from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.errors import InputError
from screen.formats.references.pahdb_xml import read_pahdb
from screen.spectra.bands import WINDOWS
from screen.spectra.binning import bin_lines
from screen.spectra.cascade import emit_bins, emit_lines
from screen.spectra.profiles import profile_matrix
from screen.spectra.thermal import ERG_PER_EV, Modes
from tests.helpers import CORONENE

# NASA's reference values are for this energy.
ENERGY_EV = 6 * 1.603e-12 / ERG_PER_EV


@pytest.fixture(scope="module")
def species(data):
    return list(read_pahdb(data / "pahdb/pahdb-theoretical_cutdown.xml"))


def test_nasas_coronene_values(species):
    wavenumbers, intensities = species[0]["wavenumbers"], species[0]["intensities"]
    assert Modes.of_lines(wavenumbers).peak_temperature(ENERGY_EV)[0] == pytest.approx(
        1279.7835, rel=1e-4
    )
    emitted = emit_lines(wavenumbers, intensities, ENERGY_EV) * ERG_PER_EV
    assert emitted[np.abs(wavenumbers - 3068.821).argmin()] / 1.67106e-12 == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize("profile", ["gaussian", "lorentzian"])
def test_nasas_reference_spectra(species, data, profile):
    wavenumbers, intensities = species[0]["wavenumbers"], species[0]["intensities"]
    expected = np.load(data / f"pahdb/uid_18_{profile}_6eV_cascade_convolved_test_spec.npy")
    profiles = profile_matrix(wavenumbers, 1e4 / np.arange(5, 20, 0.4), 15, profile, -15)
    found = ERG_PER_EV * emit_lines(wavenumbers, intensities, ENERGY_EV) @ profiles
    assert np.abs(found - expected).max() < 1e-4 * expected.max()


def test_binned_spectra_give_the_main_bands_of_line_lists(species):
    for row in species:
        wavenumbers, intensities, numbers = (
            row["wavenumbers"],
            row["intensities"],
            row["atomic_numbers"],
        )
        exact = emit_lines(wavenumbers, intensities)
        sizes = np.array([(numbers == 6).sum()]), np.array([(numbers == 1).sum()])
        binned = emit_bins(bin_lines(wavenumbers, intensities)[None], *sizes)[0] @ WINDOWS
        np.testing.assert_allclose(binned, bin_lines(wavenumbers, exact) @ WINDOWS, rtol=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_the_cascade_equals_direct_integration(seed):
    random = np.random.default_rng(seed)
    wavenumbers, intensities = (
        random.uniform(60, 3100, 60),
        random.exponential(10, 60) * (random.random(60) < 0.6),
    )
    energy = random.uniform(1, 12)

    def capacity(kelvin):
        x = 1.4387751 * wavenumbers / kelvin
        return 8.617343e-5 * (x**2 * np.exp(-x) / (1 - np.exp(-x)) ** 2).sum()

    def rates(kelvin):
        return (
            intensities
            * wavenumbers**3
            / np.expm1(np.minimum(1.4387751 * wavenumbers / kelvin, 600))
        )

    peak, line = Modes.of_lines(wavenumbers).peak_temperature(energy)[0], intensities.argmax()
    assert quad(capacity, 2.73, peak)[0] == pytest.approx(energy, rel=1e-5)
    expected = quad(lambda t: capacity(t) * rates(t)[line] / rates(t).sum(), 2.73, peak)[0]
    assert emit_lines(wavenumbers, intensities, energy)[line] == pytest.approx(expected, rel=1e-4)
    for temperature, kelvin in (("peak", peak), (700.0, 700.0)):
        found = emit_lines(wavenumbers, intensities, energy, temperature)
        np.testing.assert_allclose(found, energy * rates(kelvin) / rates(kelvin).sum(), rtol=1e-6)


@pytest.mark.parametrize("profile", ["gaussian", "lorentzian", "drude"])
def test_profiles_have_unit_area_and_their_width(profile):
    grid = np.arange(1, 40_000, 0.05)
    curve = profile_matrix(np.array([1000.0]), grid, 20, profile, -15)[0]
    assert curve.sum() * 0.05 == pytest.approx(1, abs=5e-3)
    assert grid[curve.argmax()] == pytest.approx(985, abs=0.1)
    assert np.ptp(grid[curve > curve.max() / 2]) == pytest.approx(20, abs=0.15)


def test_the_tables_bands_follow_from_its_spectra(benzenoids):
    rows = benzenoids.query(sort="perron_root", limit=60)
    spectra = benzenoids.spectra_at(rows["spectrum_row"])
    np.testing.assert_allclose(spectra.emission().sum(axis=1), 6, rtol=1e-3)
    for band, (blue, red) in BAND_WINDOWS_UM.items():
        for quantity, values in (
            ("absorption", spectra.intensity),
            ("emission", spectra.emission()),
        ):
            cumulative = np.pad(values.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
            expected = [
                np.diff(np.interp([1e4 / red, 1e4 / blue], spectra.edges, row))[0]
                for row in cumulative
            ]
            np.testing.assert_allclose(
                rows[band_column(quantity, band)], expected, rtol=0.01, atol=5e-4 * values.max()
            )
        assert rows[band_column("position", band)].is_between(blue - 0.1, red + 0.1).all()


def test_conversions_keep_values_and_units():
    spectra = screen.predict([CORONENE, CORONENE], [0, 1])
    converted, array = spectra.to_specutils(), spectra.to_xarray()
    assert (converted.flux.to_value("km/mol") == spectra.intensity).all()
    assert converted.spectral_axis.to_value("um")[0] == pytest.approx(1e4 / spectra.wavenumber[0])
    assert array.where(array.charge == 1, drop=True).sum() == pytest.approx(
        spectra.intensity[1].sum()
    )
    with pytest.raises(InputError, match="photon energy"):
        spectra.emission(-1)
