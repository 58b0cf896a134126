import gzip
import os
import tempfile
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

import screen
from schemas.errors import InputError
from screen.formats.molecules import tables as molecule_tables
from screen.formats.molecules.reading import read_rows
from screen.structures.geometry import embed
from tests import helpers as h
from tests.helpers import molecules_of, screen_in_process

NAMED = {"naphthalene": h.NAPHTHALENE, "pyrene, pure": h.PYRENE, "007": h.PHENANTHRENE}
KEYS = molecules_of(*NAMED.values()).structure_key.astype(str).tolist()


def lines(template):
    return "".join(template.format(name=name, smiles=smiles) for name, smiles in NAMED.items())


def screened(tmp_path, name, content, **fields):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return screen_in_process(tmp_path / "out.pahdb", input=path, **fields)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,smiles\n" + lines('"{name}",{smiles}\n')),
        (
            "a.CSV",
            "\ufeffMy PAHs;\r\n;\r\n NAME ; SMILES \r\n" + lines("{name} ; {smiles}\r\n;\r\n"),
        ),
        ("a.csv", "Name,Structure\n" + lines('"{name}","{smiles}"\n')),
        ("a.csv", "sep=;\nname;Canonical SMILES\n" + lines("{name};{smiles}\n")),
        ("a.tsv", "smiles\tname\n" + lines("{smiles}\t{name}\n")),
        ("a.smi", lines("{smiles} {name}\n")),
        ("a.smi", "# a comment\nSMILES Name\n\n" + lines("  {smiles}   {name}\r")),
        ("a.txt", lines("{name} {smiles}\n").rstrip()),
        (
            "a.csv.gz",
            gzip.compress(("name,smiles\n" + lines('"{name}",{smiles}\n')).encode(), mtime=0),
        ),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_text_files_as_people_save_them(tmp_path, name, content):
    database = screened(tmp_path, name, content, charges=[0])
    table = database.table.collect()
    assert (table["structure_key"].to_list(), table["user_name"].to_list()) == (KEYS, list(NAMED))
    assert database.rejected.collect().is_empty()


@pytest.mark.parametrize("packed", [False, True])
def test_parquet_keeps_the_types_of_users_columns(tmp_path, packed):
    pl.DataFrame(
        {"Mass": [1.5, 2.5, None], "mol": NAMED.values(), "charge": [1, -1, 2]}
    ).write_parquet(tmp_path / "a")
    content = (tmp_path / "a").read_bytes()
    name, content = ("a.parquet.gz", gzip.compress(content)) if packed else ("a.parquet", content)
    table = screened(tmp_path, name, content).table.collect()
    assert table["structure_key", "charge", "user_mass"].rows() == list(
        zip(KEYS, [1, -1, 2], [1.5, 2.5, None], strict=True)
    )


def test_sdf_and_xyz(tmp_path):
    records = [Chem.MolToMolBlock(Chem.MolFromSmiles(smiles)) for smiles in NAMED.values()]
    sdf = (
        f"one{records[0]}>  "
        f"<Charge>\n1\n\n$$$$\nbroken\n$$$$\n{records[1]}> <lot>\nA7\n\n$$$$\n{records[2]}"
    )
    database = screened(tmp_path, "a.sdf", sdf)
    first = database.table.collect().unique("molecule_id", keep="first", maintain_order=True)
    assert first["structure_key"].to_list() == KEYS
    assert first["charge", "user_name", "user_lot"].rows()[:2] == [
        (1, "one", None),
        (-1, None, "A7"),
    ]
    assert database.rejected.collect()["input_line"].to_list() == [
        sdf[: sdf.index("broken")].count("\n") + 1
    ]

    geometries = [embed(smiles) for smiles in NAMED.values()]
    frames = [f"{len(g.coordinates)}\ncharge=1\n{g.xyz_lines()}\n" for g in geometries]
    (tmp_path / "a.xyz").write_text(frames[0] + "3\nshort\nC 0 0 0\n" + frames[1] + frames[2])
    database = screen_in_process(tmp_path / "xyz.pahdb", input=tmp_path / "a.xyz")
    assert database.table.collect()["structure_key", "charge"].rows() == [(key, 1) for key in KEYS]
    assert "lists 1 atoms" in database.rejected.collect()["reason"].item()


def test_every_row_is_accounted_for(tmp_path):
    rows = [
        (f"a,{h.NAPHTHALENE},+1", None),
        ("b,C1=CC=C2C=CC=CC2=C1,cation", "the same as line 2"),
        (f"c,{h.NAPHTHALENE},", None),
        ("d,not a molecule,0", "not a valid SMILES"),
        (f"e,{h.NAPHTHOL},2", "not proven on dications with: hydroxyl group"),
        (f"f,{h.NAPHTHOL},", None),
        (f"g,{h.PYRENE},3", "outside -1 to 2"),
        (f"h,{h.PYRENE},0.5", "cannot read the charge '0.5'"),
        ("i,[CH+]1C=Cc2cccc3cccc1c23,-1", "conflicts with the structure's formal charge"),
        ("j,[CH+]1C=Cc2cccc3cccc1c23,", None),
        (f'"k,{h.PYRENE},0', "cannot split"),
        (f"l,m,{h.PYRENE},0", "4 cells where the table has 3"),
        (f"n,{h.FULLERENE},0", "closed cage"),
        ("o,,0", "no SMILES"),
        (f"\udce9,{h.PYRENE},0", "UTF-8"),
        (f"p,{h.PYRENE},2.0", None),
    ]
    content = "\n".join(["name,smiles,charge", *(text for text, _ in rows)]).encode(
        errors="surrogateescape"
    )
    database = screened(tmp_path, "a.csv", content, rows_per_shard=3)
    reasons = dict(database.rejected.collect()["input_line", "reason"].rows())
    assert reasons.keys() == {line for line, (_, reason) in enumerate(rows, 2) if reason}
    assert all(rows[line - 2][1] in reason for line, reason in reasons.items())
    summary = database.manifest.summary
    assert (summary.n_screened, summary.n_duplicates, summary.n_rejected, summary.n_molecules) == (
        5,
        1,
        10,
        4,
    )
    stored = [
        (0, 1, "a"),
        (0, -1, "c"),
        (0, 0, "c"),
        (0, 2, "c"),
        (1, -1, "f"),
        (1, 0, "f"),
        (1, 1, "f"),
        (2, 1, "j"),
        (3, 2, "p"),
    ]
    assert database.table.collect()["molecule_id", "charge", "user_name"].rows() == stored
    assert database.omitted_charges.collect()["molecule_id", "charge"].rows() == [(1, 2)]


@pytest.mark.parametrize("limit", [None, 30])
def test_duplicates_across_blocks_equal_a_plain_search(tmp_path, monkeypatch, benzenoids, limit):
    monkeypatch.setattr(molecule_tables, "ROWS_PER_BLOCK", 17)
    random = np.random.default_rng(0)
    pool = benzenoids.query("charge = 0", limit=40)["smiles"].to_list()
    rows = [(pool[random.integers(40)], int(random.integers(-1, 3))) for _ in range(300)]
    content = "smiles,charge\n" + "".join(
        f"{h.shuffled_smiles(s, i)},{q}\n" for i, (s, q) in enumerate(rows)
    )
    ids, first_line, expected, duplicates = {}, {}, [], []
    for line, row in enumerate(rows, 2):
        if len(ids) == limit:
            break
        if first_line.setdefault(row, line) == line:
            expected.append((ids.setdefault(row[0], len(ids)), *row, line))
        else:
            duplicates.append((line, first_line[row]))
    database = screened(tmp_path, "a.csv", content, rows_per_shard=25, limit=limit)
    assert (
        database.table.collect()["molecule_id", "smiles", "charge", "input_line"].rows() == expected
    )
    assert database.rejected.collect()["input_line", "duplicate_of_line"].rows() == duplicates


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.smi", "", "empty"),
        ("a.csv", "name,smiles\n", "no usable row"),
        ("a.smi", "CCO\nCCC\n", "no usable row .2 rejected; line 1: no fused aromatic core"),
        ("a.csv", "a,b\n1,2\n", "no usable row"),
        (
            "a.csv",
            f"name,parent,product\nx,{h.PYRENE},{h.CORONENE}\n",
            "parent, product: choose one",
        ),
        ("a.csv", f"smiles\n{h.PYRENE}\n".encode("utf-16"), "UTF-8"),
        ("a.smi.gz", gzip.compress(h.PYRENE.encode(), mtime=0)[:-9], "truncated"),
        ("a.parquet", "text", "not what its name says"),
        ("a.xlsx", "PK", "save the table as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_unusable_file_is_an_error_and_leaves_nothing(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        screened(tmp_path, name, content)
    assert not (tmp_path / "out.pahdb").exists()


def test_the_smiles_column_can_be_named(tmp_path):
    content = f"parent,product\n{h.NAPHTHALENE},{h.PYRENE}\n"
    with pytest.raises(InputError, match="did you mean product"):
        screened(tmp_path, "a.csv", content, smiles_column="prodcut")
    table = screened(tmp_path, "a.csv", content, smiles_column="Product").table.collect()
    assert table["formula", "user_parent"].row(0) == ("C16H10", h.NAPHTHALENE)


def test_predict_file_agrees_with_predict(tmp_path):
    (tmp_path / "a.csv").write_text(f"smiles,charge\n{h.PYRENE},1\nCCO,\n{h.NAPHTHALENE},\n")
    (block,) = screen.predict_file(tmp_path / "a.csv")
    expected = screen.predict([h.PYRENE, h.NAPHTHALENE], [1, 0])
    np.testing.assert_allclose(block.spectra.intensity, expected.intensity, rtol=1e-4, atol=1e-6)
    assert block.left_out.rows() == [(3, "no fused aromatic core")]


def test_a_real_list_with_the_identifier_first(tmp_path, data):
    database = screen_in_process(
        tmp_path / "out", input=data / "structures/smiles.txt", charges=[0]
    )
    summary = database.manifest.summary
    assert summary.n_screened + summary.n_duplicates + summary.n_rejected == 3121
    assert summary.n_screened > 1500
    assert database.query(limit=1)["user_name"].item() == "1000"


def test_predict_keeps_a_field_that_only_a_late_record_has(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("screen.formats.molecules.records._RECORDS_PER_BLOCK", 1)
    record = Chem.MolToMolBlock(Chem.MolFromSmiles(h.PYRENE))
    (tmp_path / "a.sdf").write_text(f"{record}$$$$\n{record}> <note>\nlate\n\n$$$$\n")
    assert cli("predict", "a.sdf", "--out", "a.parquet").ok
    assert pl.read_parquet(tmp_path / "a.parquet")["user_note"].to_list() == [None, "late"]


@pytest.mark.parametrize(
    ("content", "bad_lines"),
    [
        (f"phenanthrene,c1ccc2c(c1)ccc1cccc12x\nchrysene,n/a\npyrene,{h.PYRENE}\n", [1, 2]),
        (f"chrysene,unknown\npyrene,{h.PYRENE}\n", [1]),
        (f"id,smiles\n#1,c1ccc2ccccc2c\n# a note, with a comma\n#2,{h.PYRENE}\n", [2]),
    ],
    ids=range(3),
)
def test_a_bad_first_row_never_passes_for_a_title_or_a_comment(tmp_path, content, bad_lines):
    database = screened(tmp_path, "a.csv", content, charges=[0])
    assert database.rejected.collect()["input_line"].to_list() == bad_lines
    assert database.query()["formula"].to_list() == ["C16H10"]


def predicted(tmp_path, name, content, **options):
    (tmp_path / name).write_text(content)
    (block,) = screen.predict_file(tmp_path / name, **options)
    return block


def test_a_charge_column_is_used_or_named(tmp_path):
    def charges(header, **options):
        content = f"smiles,{header}\n{h.PYRENE},1\n"
        return predicted(tmp_path, "a.csv", content, **options).spectra.charge.tolist()

    assert charges("Charge (e)") == charges("Ladung", charge_column="ladung") == [1]
    assert charges("q", charge_column="2") == [1]
    assert charges("charge", charge_column="none") == [0]
    with pytest.warns(UserWarning, match="the column q is not used as the charge"):
        assert charges("q") == [0]
    content = f"smiles,charge,net_charge\n{h.PYRENE},1,2\n{h.PYRENE},1,\n"
    assert "disagree" in predicted(tmp_path, "a.csv", content).left_out["reason"].item()


@pytest.mark.parametrize(
    "comment",
    ['Properties=species:S:1:pos:R:3:charge:R:1 total_charge=1 pbc="F F F"', "pyrene, Charge: +1"],
)
def test_an_xyz_comment_gives_the_charge(tmp_path, comment):
    block = predicted(tmp_path, "a.xyz", f"26\n{comment}\n{embed(h.PYRENE).xyz_lines()}\n")
    assert block.spectra.charge.tolist() == [1]


def test_aromatic_bonds_never_lose_an_nh(tmp_path):
    carbazole, indolocarbazole = (
        "c1ccc2c(c1)[nH]c1ccccc12",
        "c1ccc2c(c1)[nH]c1cc3c(cc12)[nH]c1ccccc13",
    )
    molecules = [Chem.MolFromSmiles(text) for text in (carbazole, indolocarbazole, h.QUINOLINE)]
    for atom in (atom for molecule in molecules for atom in molecule.GetAtoms()):
        atom.SetNumExplicitHs(0)
    records = [Chem.MolToMolBlock(molecule, kekulize=False) for molecule in molecules]
    block = predicted(tmp_path, "a.sdf", "$$$$\n".join(records))
    assert block.spectra.formula.tolist() == ["C9H7N"]
    assert block.left_out["reason"].str.contains("which nitrogens").to_list() == [True, True]


def test_inchi_is_read_where_it_fixes_the_molecule(tmp_path):
    inchis = [Chem.MolToInchi(Chem.MolFromSmiles(s)) for s in (h.PYRENE, "c1cnc2[nH]ccc2c1")]
    block = predicted(tmp_path, "a.csv", "name,InChI\n" + "".join(f'x,"{i}"\n' for i in inchis))
    assert block.spectra.structure_key.tolist() == [KEYS[1]]
    assert "where each hydrogen is" in block.left_out["reason"].item()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [("a.txt", "@<TRIPOS>MOLECULE\n", "MOL2"), ("a.csv", "PK\x03\x04", "workbook")],
)
def test_another_format_is_named(tmp_path, name, content, kind):
    with pytest.raises(InputError, match=kind):
        predicted(tmp_path, name, content)


def test_an_sdf_is_read_once_so_it_can_be_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "a.sdf")
    record = Chem.MolToMolBlock(Chem.MolFromSmiles(h.PYRENE))
    threading.Thread(target=(tmp_path / "a.sdf").write_text, args=[record], daemon=True).start()
    (block,) = screen.predict_file(tmp_path / "a.sdf")
    assert block.spectra.formula.tolist() == ["C16H10"]


@settings(max_examples=40)
@given(
    separator=st.sampled_from([",", ";", "\t", "|", ", "]),
    order=st.permutations(["name", "smiles", "charge"]),
    spell=st.sampled_from([str.lower, str.upper, str.title]),
    above=st.sampled_from(["", "My PAHs\n\n", "# saved on Monday, 4 January\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n"]),
    quote=st.sampled_from(["", '"']),
)
def test_any_layout_of_a_table_gives_the_same_rows(separator, order, spell, above, ending, quote):
    rows = [
        {"name": "one a", "smiles": h.PYRENE, "charge": "1"},
        {"name": "007", "smiles": h.CORONENE, "charge": "-1"},
    ]
    table = [map(spell, order), *([row[name] for name in order] for row in rows)]
    text = "".join(separator.join(quote + cell + quote for cell in line) + ending for line in table)
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as file:
        file.write(above + text)
        file.flush()
        (block,) = read_rows(Path(file.name))
    found = block.as_smiles()["user_name", "input", "stated_charge", "reason"].rows()
    assert found == [("one a", h.PYRENE, 1, None), ("007", h.CORONENE, -1, None)]
