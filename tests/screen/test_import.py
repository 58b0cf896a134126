import numpy as np
import polars as pl
import pytest

from schemas.errors import InputError
from screen.dft import OWN_RESULTS
from screen.dft.input_files import write_inputs
from screen.dft.tasks import Request, make_tasks
from screen.formats.references.importing import import_references
from screen.formats.references.table import References
from screen.structures.geometry import embed
from screen.training.scoring import score
from tests import helpers as h
from tests.helpers import molecules_of, screen_in_process
from tests.outputs import gaussian_job, gaussian_output, orca_job, orca_output


def specie(uid, smiles, charge=0, symmetry="1-A", lines=((800, 10), (3050, 5))):
    geometry = embed(smiles)
    atoms = "".join(
        f"<atom><x>{x}</x><y>{y}</y><z>{z}</z><type>{number}</type></atom>"
        for number, (x, y, z) in zip(geometry.atomic_numbers, geometry.coordinates, strict=True)
    )
    modes = "".join(
        f'<mode><frequency scale="0.9">{w}</frequency><intensity>{i}</intensity></mode>'
        for w, i in lines
    )
    return (
        f'<specie uid="{uid}"><comments><comment>#becke3lyp/6-31G(d) freq</comment></comments>'
        f"<charge>{charge}</charge><symmetry>{symmetry}</symmetry><method>UB3LYP</method>"
        f"<geometry>{atoms}</geometry><transitions>{modes}</transitions></specie>"
    )


def pahdb(*species, flavour="theoretical"):
    return (
        '<pahdatabase xmlns="urn:x" '
        f'database="{flavour}"><species>{"".join(species)}</species></pahdatabase>'
    )


def test_what_is_dropped_and_why(tmp_path):
    triangulene = molecules_of(h.TRIANGULENE).smiles[0].decode()
    cases = [
        (specie(0, h.PYRENE), None),
        (specie(1, h.PYRENE), "duplicate"),
        (specie(2, h.PYRENE, 1, "2-B"), None),
        (specie(3, h.PYRENE, 3, "2-B"), "charge outside -1 to 2"),
        (specie(4, h.NAPHTHALENE, lines=((-40, 1), (800, 2))), "imaginary mode"),
        (specie(5, triangulene), "computed as a singlet, but has no Kekulé structure"),
        (specie(6, triangulene, 0, "???"), None),
        (specie(7, "[c]1cccc2ccccc12", 0, "2-A"), "dehydrogenated"),
        (specie(8, "C1CCc2cc3ccccc3cc2C1"), "hyper-hydrogenated"),
        (
            specie(9, "[SiH3]c1cccc2ccccc12"),
            "contains Si, and only C, N, O and their hydrogens are modelled",
        ),
        (
            specie(10, h.ANTHRACENE, lines=(("x", 1),)),
            "a charge, coordinate or line is not a number",
        ),
    ]
    (tmp_path / "a.xml").write_text(pahdb(*(text for text, _ in cases)))
    imported = import_references([tmp_path / "a.xml"])
    assert imported.dropped["source_id", "reason"].rows() == [
        (str(uid), why) for uid, (_, why) in enumerate(cases) if why
    ]
    row = imported.table.row(0, named=True)
    assert (row["wavenumbers"], row["level"], sum(row["low"]), sum(row["high"])) == (
        [800, 3050],
        "b3lyp/6-31g*",
        10,
        5,
    )
    assert imported.table["fold"][0] == imported.table["fold"][1]
    assert len(import_references([tmp_path / "a.xml"], exclusions=False).table) == 5


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.xml",
            pahdb(specie(0, h.PYRENE), specie(1, h.PYRENE))[:-200],
            "truncated.*after 1 species",
        ),
        ("a.xml", pahdb(flavour="clusters/theoretical"), "clusters/theoretical. flavour"),
        ("a.xml", "<html/>", "not a PAHdb file"),
        ("a.xml", "", "truncated, or is not XML"),
        ("a.xml", pahdb(), "no usable spectrum"),
        ("a.log", "hello\n", "not PAHdb XML, a Parquet table, or a Gaussian or ORCA output"),
        ("a.parquet", "hello", "not a Parquet table"),
    ],
    ids=range(7),
)
def test_wrong_files_get_their_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        import_references([tmp_path / name])


def test_orca_outputs_keep_their_level_and_its_scale_factors(tmp_path):
    (ours,) = write_inputs(
        make_tasks([Request(h.NAPHTHALENE, [1], "b3lyp/4-31g")]), "orca", tmp_path
    ).inputs
    theirs = "! UKS PBE0 def2-SVP Freq\n* xyzfile 1 2 a.xyz"
    wavenumbers, intensities = np.linspace(200, 3200, 48), np.arange(48.0)
    outputs = {
        "ours.out": orca_output(ours.read_text(), orca_job(wavenumbers)),
        "theirs.out": orca_output(theirs, orca_job(wavenumbers)),
        "saddle.out": orca_output(theirs, orca_job(np.append(-50, wavenumbers[1:]))),
    }
    for name, text in outputs.items():
        (tmp_path / name).write_text(text)
    imported = import_references([tmp_path / name for name in outputs])
    assert imported.dropped["source_id", "reason"].rows() == [("saddle.out", "imaginary mode")]
    assert imported.table["charge", "multiplicity", "level"].rows() == [
        (1, 2, "b3lyp/4-31g"),
        (1, 2, "pbe0/def2-svp"),
    ]
    row = imported.table.row(0, named=True)
    assert row["intensities"] == list(intensities)
    assert row["wavenumbers"][::47] == pytest.approx([200 * 0.9563, 3200 * 0.9595])


def test_nasas_excerpts(data):
    files = [data / f"pahdb/pahdb-{kind}_cutdown.xml" for kind in ("theoretical", "experimental")]
    imported = import_references(files, bin_width="knuth")
    table = imported.table
    assert imported.dropped["source_id", "reason"].rows() == [
        ("73", "computed as a singlet, but has no Kekulé structure")
    ]
    assert table["source_id", "kind"].rows()[-2:] == [("223", "dft"), ("273", "laboratory")]
    assert (
        table["structure_key"][[0, 4]].to_list()
        == molecules_of(h.CORONENE, h.PHENANTHRENE).structure_key.astype(str).tolist()
    )
    assert table["level"][0] == "b3lyp/4-31g"
    assert table["low"][0].sum() + table["high"][0].sum() == pytest.approx(
        table["intensities"][0].sum()
    )
    # NASA's own counts of solo to quartet hydrogens.
    molecules = molecules_of(*table["smiles"][:4])
    counts = np.column_stack(
        [molecules[f"n_{name}"] for name in ("solo", "duo", "trio", "quartet")]
    )
    assert counts.tolist() == [
        [0, 12, 0, 0],
        [0, 14, 0, 0],
        [1, 4, 3, 8],
        [1, 10, 0, 0],
    ]


def test_a_gaussian_output_with_one_or_three_factors(data, tmp_path):
    log = data / "gaussian/9_hexagons5196.log"
    one, three = (import_references([log], scale).table for scale in ([0.9], [0.9, 0.95, 1.0]))
    assert one["n_carbon", "n_hydrogen", "level"].row(0) == (36, 16, "b3lyp/6-31g")
    assert one["wavenumbers"][0][0] == pytest.approx(0.9 * 27.9343)
    assert (three["wavenumbers"][0] / one["wavenumbers"][0] * 0.9).round(3).unique().to_list() == [
        0.9,
        0.95,
        1.0,
    ]
    (tmp_path / "cut.log").write_bytes(log.read_bytes()[:400_000])
    with pytest.raises(InputError, match="truncated"):
        import_references([tmp_path / "cut.log"])


def test_our_dft_results_import_and_become_a_database(tmp_path):
    table = import_references([OWN_RESULTS]).table
    table.write_parquet(tmp_path / "t.parquet")
    database = screen_in_process(tmp_path / "db", dft=tmp_path / "t.parquet")
    full = table.filter(pl.col("wavenumbers").is_not_null())
    rows = database.query()
    assert rows["structure_key", "charge"].equals(full["structure_key", "charge"])
    assert (rows["source"].unique().item(), database.manifest.model_hash) == ("dft", None)
    spectra = database.spectra_at(rows["spectrum_row"])
    np.testing.assert_allclose(
        spectra.intensity.sum(axis=1), full["intensities"].list.sum(), rtol=1e-3
    )
    np.testing.assert_allclose(spectra.lines[1][0], full["wavenumbers"][1], rtol=1e-6)


def test_scoring_gives_the_published_median_baseline(data):
    references = References.read([data / "dft_spectra.parquet"])
    test = references.in_folds([0, 1])
    errors = score(
        test,
        references.in_folds([2, 3, 4]).median_shares()[test.charges + 1],
        np.zeros(len(test), bool),
    )
    is_family = test.frame["source"].str.starts_with("pahdb")
    for rows, expected in ((is_family, (60.6, 9.5)), (test.charges != 0, (51.8, 18.9))):
        assert errors.filter(rows)["emd_low", "emd_high"].mean().row(0) == pytest.approx(
            expected, rel=0.01
        )


def imported(tmp_path, text, **options):
    (tmp_path / "a.log").write_text(text)
    return import_references([tmp_path / "a.log"], **options)


def labels(table):
    return table["charge", "multiplicity", "level"].rows()


def test_a_later_job_does_not_lend_its_labels(tmp_path):
    later = gaussian_job("# B3LYP/6-31G* geom=check", 1, basis="6-31G(d)", has_frequencies=False)
    table = imported(tmp_path, gaussian_output(gaussian_job("# B3LYP/4-31G freq"), later)).table
    assert labels(table) == [(0, 1, "b3lyp/4-31g")]


def test_each_frequency_job_is_a_row_with_its_own_scale_factors(tmp_path):
    second = gaussian_job("# B3LYP/6-31G* freq", 1, basis="6-31G(d)")
    table = imported(tmp_path, gaussian_output(gaussian_job("# B3LYP/4-31G freq"), second)).table
    assert labels(table) == [(0, 1, "b3lyp/4-31g"), (1, 2, "b3lyp/6-31g*")]
    # The lines are 200, 1477 and 3200 cm⁻¹ before scaling.
    np.testing.assert_allclose(
        table["wavenumbers"][1].gather([0, 20, 47]) / np.array([200, 1476.596, 3200]),
        [0.9794, 0.9691, 0.9597],
        rtol=1e-5,
    )


def test_each_of_orcas_jobs_has_its_own_input(tmp_path):
    request = "! B3LYP Freq\n* xyzfile 1 2 a.xyz\n$new_job\n! PBE0\n* xyzfile 0 1 a.xyz"
    jobs = (orca_job(np.linspace(200, 3200, 48)), orca_job(None, charge=0))
    assert labels(imported(tmp_path, orca_output(request, *jobs)).table) == [
        (1, 2, "b3lyp/def2-svp")
    ]


def test_orcas_own_scaling_is_not_applied_twice(tmp_path):
    wavenumbers = np.linspace(200, 3200, 48)
    plain, scaled = (
        imported(
            tmp_path, orca_output("! B3LYP Freq", orca_job(wavenumbers * factor, factor))
        ).table
        for factor in (1, 0.96)
    )
    np.testing.assert_allclose(scaled["wavenumbers"][0], plain["wavenumbers"][0], atol=0.02)


def test_a_deuterated_molecule_is_never_the_plain_one(tmp_path):
    with pytest.raises(InputError, match="rare isotope"):
        imported(
            tmp_path, gaussian_output(gaussian_job("# B3LYP/4-31G freq", hydrogen_mass=2.0141))
        )


@pytest.mark.parametrize(
    ("route", "method", "level"),
    [
        ("# b3lyp/4-31g freq", "B+HF-LYP", "b3lyp/4-31g"),
        ("# BHandHLYP/4-31g freq", "B+HF-LYP", "bhandhlyp/4-31g"),
        ("# b3lyp/4-31g freq EmpiricalDispersion=GD3BJ", "B3LYP", "b3lyp-d3bj/4-31g"),
        ("# b3lyp/4-31g freq SCRF=(Solvent=Water)", "B3LYP", "b3lyp/4-31g in solvent"),
    ],
)
def test_the_level_is_the_one_that_ran(tmp_path, route, method, level):
    text = gaussian_output(gaussian_job(route, method=method))
    assert imported(tmp_path, text).table["level"].item() == level
    with pytest.raises(InputError, match="do not state theirs"):
        imported(tmp_path, text, level="pbe0/def2-svp")


def test_our_inputs_come_back_and_the_lower_spin_state_is_kept(tmp_path):
    tasks = make_tasks([Request(h.BENZENE, [2], "B3LYP/6-31G(d)")])
    outputs = []
    for path in write_inputs(tasks, "gaussian", tmp_path).inputs:
        route, _, state = path.read_text().partition("#")[2].split("\n\n")[:3]
        multiplicity = int(state.split()[1])
        job = gaussian_job(
            f"#{route}",
            2,
            multiplicity,
            "6-31G(d)",
            smiles=h.BENZENE,
            energy=-231 - multiplicity / 100,
        )
        outputs.append(path.with_suffix(".log"))
        outputs[-1].write_text(gaussian_output(job))
    result = import_references(outputs)
    assert labels(result.table) == [(2, 3, "b3lyp/6-31g*")]
    assert result.dropped["reason"].to_list() == ["another spin state of it is kept"]
