import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

from schemas.errors import InputError
from screen.formats.observations.observation import Observation
from screen.formats.observations.reading import read_observation

MICRONS = np.linspace(5.2, 14.6, 3000)
CONTINUUM = 0.2 + (MICRONS / 10) ** 3


def assert_same_shape(path, flux, **units):
    observation = read_observation(path, **units)
    np.testing.assert_allclose(observation.wavelength, MICRONS, rtol=1e-5)
    np.testing.assert_allclose(
        observation.flux[0] / observation.flux.max(), flux / flux.max(), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("header", "row", "units"),
    [
        ("", "{um} {jy}", {"wavelength_unit": "micron", "flux_unit": "Jy"}),
        ("My spectrum\n\nWAVELENGTH [um];FLUX [MJY/SR]\n", "{um};{jy}\r", {}),
        ("# wavelength (nm)  flux (W/m2/um)  error\n", "{nm}  {per_um}  1", {}),
        ("flux,wavenumber\nW/m²/µm,cm-1\n", '"{per_um}",{wavenumber}', {}),
        ("wave_um\tflux_jy\n", "{comma_um}\t{comma_jy}", {}),
    ],
)
def test_plain_columns_in_any_unit_give_one_spectrum(tmp_path, header, row, units):
    rows = []
    for um, jy in zip(MICRONS, CONTINUUM, strict=True):
        values = {
            "um": um,
            "jy": jy,
            "nm": um * 1e3,
            "per_um": 3e-12 * jy / um**2,
            "wavenumber": 1e4 / um,
        }
        rows.append(
            row.format(
                **values, **{f"comma_{k}": str(v).replace(".", ",") for k, v in values.items()}
            )
        )
    # Descending, with a stretch that two orders share.
    (tmp_path / "a.txt").write_text(header + "\n".join(rows[::-1] + rows[100:200]))
    assert_same_shape(tmp_path / "a.txt", CONTINUUM, **units)


def test_an_x1d_file_without_srctype(tmp_path):
    columns = {
        "WAVELENGTH": np.append(MICRONS, 15),
        "FLUX": np.append(CONTINUUM, 1e9),
        "FLUX_ERROR": np.ones(3001),
    }
    table = Table(
        columns | {"SURF_BRIGHT": np.zeros(3001), "DQ": np.arange(3001) // 3000},
        units={"WAVELENGTH": "um", "FLUX": "Jy"},
    )
    fits.HDUList([fits.PrimaryHDU(), fits.BinTableHDU(table, name="EXTRACT1D")]).writeto(
        tmp_path / "a_x1d.fits"
    )
    assert_same_shape(tmp_path / "a_x1d.fits", CONTINUUM)


def test_unusable_files_get_their_cause(tmp_path):
    fits.writeto(tmp_path / "image.fits", np.ones((20, 30)))
    (tmp_path / "bare.txt").write_text("".join(f"{n} 1\n" for n in range(1, 20)))
    (tmp_path / "typo.txt").write_text("wave_um flux_jy\n" + "5 1\n" * 9 + "6 1O\n" + "7 1\n")
    (tmp_path / "empty.txt").write_text("")
    messages = {
        "image.fits": "2-D image",
        "bare.txt": "--wavelength-unit and --flux-unit",
        "typo.txt": "line 11: '1O'",
        "empty.txt": "no rows",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            read_observation(tmp_path / name)


def test_segments_are_scaled_to_meet_and_joined():
    def segment(part, factor, unit="Jy"):
        return Observation.of(MICRONS[part], factor * CONTINUUM[part], flux_unit=unit)

    blue, middle, red = slice(0, 1100), slice(1000, 2100), slice(2000, None)
    joined = read_observation([segment(red, 1.2), segment(blue, 900, "mJy"), segment(middle, 1)])
    np.testing.assert_allclose(joined.wavelength, MICRONS)
    np.testing.assert_allclose(joined.flux[0] * joined.scale * 1e26, CONTINUUM, rtol=1e-6)
    for other, message in (
        (segment(middle, 50), "times as bright"),
        (segment(middle, 1, "MJy/sr"), "area of sky"),
        (segment(blue, 1), "each source by itself"),
    ):
        with pytest.raises(InputError, match=message):
            read_observation([segment(blue, 1), other])
