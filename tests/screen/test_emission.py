import numpy as np
import pytest
from scipy.integrate import quad

import screen
from schemas.bands import BAND_WINDOWS_UM, band_column
from schemas.errors import InputError
from screen.formats.references.pahdb_xml import read_pahdb
from screen.spectra.bands import WINDOWS
from screen.spectra.binning import bin_lines, split_bands
from screen.spectra.cascade import Emitters, emit_bins, emit_lines
from screen.spectra.cross_section import cross_section
from screen.spectra.fields import Field, Photons
from screen.spectra.profiles import profile_matrix
from screen.spectra.thermal import ERG_PER_EV, Modes
from tests.helpers import CORONENE

# NASA's reference values are for this energy.
ENERGY_EV = 6 * 1.603e-12 / ERG_PER_EV


def emitted_by(wavenumbers, intensities, energy_ev=6.0, temperature="cascade"):
    return emit_lines(wavenumbers[None], intensities[None], Photons(energy_ev), temperature)[0]


@pytest.fixture(scope="module")
def species(data):
    return list(read_pahdb(data / "pahdb/pahdb-theoretical_cutdown.xml"))


def test_nasas_coronene_values(species):
    wavenumbers, intensities = species[0]["wavenumbers"], species[0]["intensities"]
    assert Modes.of_lines(wavenumbers).peak_temperature(ENERGY_EV)[0] == pytest.approx(
        1279.7835, rel=1e-4
    )
    emitted = emitted_by(wavenumbers, intensities, ENERGY_EV) * ERG_PER_EV
    assert emitted[np.abs(wavenumbers - 3068.821).argmin()] / 1.67106e-12 == pytest.approx(
        1, abs=1e-4
    )


@pytest.mark.parametrize("profile", ["gaussian", "lorentzian"])
def test_nasas_reference_spectra(species, data, profile):
    wavenumbers, intensities = species[0]["wavenumbers"], species[0]["intensities"]
    expected = np.load(data / f"pahdb/uid_18_{profile}_6eV_cascade_convolved_test_spec.npy")
    profiles = profile_matrix(wavenumbers, 1e4 / np.arange(5, 20, 0.4), 15, profile, -15)
    found = ERG_PER_EV * emitted_by(wavenumbers, intensities, ENERGY_EV) @ profiles
    assert np.abs(found - expected).max() < 1e-4 * expected.max()


def test_binned_spectra_give_the_main_bands_of_line_lists(species):
    for row in species:
        wavenumbers, intensities, numbers = (
            row["wavenumbers"],
            row["intensities"],
            row["atomic_numbers"],
        )
        exact = emitted_by(wavenumbers, intensities)
        emitters = Emitters(*np.array([[(numbers == 6).sum()], [(numbers == 1).sum()], [0]]))
        bins = split_bands(bin_lines(wavenumbers, intensities)[None])
        binned = emit_bins(*bins, emitters, onto=WINDOWS)[0]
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
    assert emitted_by(wavenumbers, intensities, energy)[line] == pytest.approx(expected, rel=1e-4)
    for temperature, kelvin in (("peak", peak), (700.0, 700.0)):
        found = emitted_by(wavenumbers, intensities, energy, temperature)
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


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("6000K", [3.55, 3.36, 3.44, 3.28]),
        (17000, [6.36, 6.35, 6.35, 6.33]),
        ("4e4 k", [8.75, 8.74, 8.75, 8.74]),
        ("ISRF", [6.01, 5.61, 5.85, 5.47]),
    ],
)
def test_nasas_mean_absorbed_energies(field, expected):
    found = Field.of(field).mean_energy_ev(np.array([24, 24, 54, 54]), np.array([0, 1, 0, 1]) > 0)
    np.testing.assert_allclose(found, expected, atol=0.015)


def test_a_field_gives_the_mean_of_its_photons_cascades():
    spectra = screen.predict(CORONENE, 1)
    wavenumbers, intensities = (each.astype(float) for each in spectra.lines[0])
    photons = np.linspace(2500, 110_000, 201)[1::2]
    weights = cross_section(photons / 1e4, np.array([24]), np.array([True]))[0]
    weights *= photons**2 / np.expm1(1.4387751 * photons / 17000)
    cascades = [emitted_by(wavenumbers, intensities, each / 8065.544) for each in photons]
    expected = np.average(cascades, axis=0, weights=weights)
    absorbed = spectra.emitters.photons(Field.of("17000 K"))
    found = emit_lines(wavenumbers[None], intensities[None], absorbed)[0]
    np.testing.assert_allclose(found, expected, rtol=5e-3, atol=1e-6)
    assert spectra.emission(field=17000).sum() == pytest.approx(expected.sum(), rel=5e-3)


def test_a_stars_file_gives_the_field_of_its_temperature(tmp_path):
    nanometres = np.geomspace(80, 5000, 600)
    flux = nanometres**-5 / np.expm1(1.4387751e7 / nanometres / 17000)
    table = np.column_stack([nanometres, flux])
    header = "wavelength (nm), flux (W/m2/nm)"
    np.savetxt(tmp_path / "star.csv", table, delimiter=",", header=header)
    np.savetxt(tmp_path / "visible.csv", table[200:], delimiter=",", header=header)
    spectra = screen.predict(CORONENE)
    found = spectra.emission(field=screen.read_field(tmp_path / "star.csv"))
    np.testing.assert_allclose(found, spectra.emission(field="17000K"), rtol=2e-3, atol=1e-7)
    with pytest.raises(InputError, match="wider spectrum"):
        screen.read_field(tmp_path / "visible.csv")
    with pytest.raises(InputError, match="a field is"):
        screen.read_field("sunshine")
