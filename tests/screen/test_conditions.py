"""Conditions, sort keys and columns mean what they say, or are refused."""

import json
import operator

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schemas.errors import InputError
from screen.database.sql import expressions
from tests import helpers as h

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
COMPARISONS = ORDERINGS | {"=": operator.eq, "<>": operator.ne, "!=": operator.ne}
COLUMNS = ("n_carbon", "n_hydrogen", "n_solo", "n_trio", "charge", "perron_root")


def computed(sign, left, right):
    result = ARITHMETIC[sign](left[1], right[1]).cast(pl.Float64).fill_nan(None)
    return f"({left[0]} {sign} {right[0]})", result


def compared(sign, left, right):
    return f"{left[0]} {sign} {right[0]}", COMPARISONS[sign](left[1], right[1])


def chained(first, second, low, middle, high):
    both = ORDERINGS[first](low[1], middle[1]) & ORDERINGS[second](middle[1], high[1])
    return f"{low[0]} {first} {middle[0]} {second} {high[0]}", both


def joined(first, second, third):
    """Without brackets, `not` binds before `and`, and that before `or`."""
    return f"({first[0]} OR not {second[0]} and {third[0]})", first[1] | (~second[1] & third[1])


# Each strategy gives a text, with the Polars expression that means the same.
columns = st.builds(
    lambda name, spell: (spell(name), pl.col(name)),
    st.sampled_from(COLUMNS),
    st.sampled_from([str.lower, str.upper]),
)
integers = st.integers(-3, 30).map(lambda number: (str(number), pl.lit(number)))
numbers = st.recursive(
    columns,
    lambda inner: st.builds(computed, st.sampled_from(list(ARITHMETIC)), inner, inner | integers),
    max_leaves=4,
)
orderings = st.sampled_from(list(ORDERINGS))
simple_conditions = st.one_of(
    st.builds(compared, st.sampled_from(list(COMPARISONS)), numbers, numbers | integers),
    st.builds(chained, orderings, orderings, integers, numbers, integers),
    st.lists(st.integers(-1, 9), min_size=1, max_size=4).map(
        lambda values: (
            f"n_solo in ({', '.join(map(str, values))})",
            pl.col("n_solo").is_in(values),
        )
    ),
    st.just(("planar", pl.col("planar"))),
    st.just(("formula like 'C2_H1%'", pl.col("formula").str.contains("^C2.H1"))),
)
conditions = st.recursive(
    simple_conditions, lambda inner: st.builds(joined, inner, inner, inner), max_leaves=5
)


@pytest.fixture(scope="module")
def table(benzenoids):
    return benzenoids.table.filter(pl.col("n_rings") <= 6).collect()


def count(table, text):
    return len(table.filter(expressions.conditions(text, table.schema)))


@settings(max_examples=150)
@given(conditions)
def test_a_random_condition_gives_the_rows_that_polars_gives(table, condition):
    text, same_in_polars = condition
    found = table.filter(expressions.conditions(text, table.schema))
    assert found["spectrum_row"].equals(table.filter(same_in_polars)["spectrum_row"])


WORDS = "charge n_carbon planar formula 1 2.5 11.2 'a' null ( ) , + - * / ^ < = & | || and or not"
MORE_WORDS = "in is like between abs round log substr case when then end cast as real select . ["


@settings(max_examples=400)
@given(st.lists(st.sampled_from(f"{WORDS} {MORE_WORDS}".split()), min_size=1, max_size=7))
def test_any_jumble_is_answered_or_refused_without_a_traceback(benzenoids, words):
    try:
        rows = benzenoids.query(" ".join(words), "charge", limit=1)
    except InputError as error:
        message = str(error)
    else:
        message = rows.columns[0]
    assert "\n" not in message


@pytest.mark.parametrize(
    ("text", "n_rows"),
    [
        ("20 < n_carbon < 25", 156),
        ("charge = 1 and n_carbon > 24", 60),
        ("n_solo / n_trio > 1", 176),
        ("charge in (-1, +1)", 230),
        ("n_carbon * 1000000000 > 0", 460),
    ],
)
def test_counts_among_the_benzenoids_of_six_hexagons(table, text, n_rows):
    assert count(table, text) == n_rows


@pytest.mark.parametrize(
    ("text", "spelt_out"),
    [
        ("11.3/7.7 > 1", "emission_11_2 / emission_7_7 > 1"),
        ("(6.2+7.7)/11.2 > 3.3", "(emission_6_2 + emission_7_7) / emission_11_2 > 3.3"),
        ("3 * 6.2/11.2 > 1.0/3", "emission_6_2 / emission_11_2 > 1 / 9"),
        ("(6.2/11.2) / (7.7/11.2) > 0.5", "emission_6_2 / emission_7_7 > 0.5"),
    ],
)
def test_band_ratios_are_ratios_of_emission(table, text, spelt_out):
    table = table.filter(pl.col("emission_11_2") > 0)
    assert 0 < count(table, text) == count(table, spelt_out) < len(table)


def test_zero_over_zero_passes_no_comparison():
    dark = pl.DataFrame({"emission_6_2": [0.0], "emission_11_2": [0.0]})
    for text in ("6.2/11.2 > 1", "emission_6_2 / emission_11_2 > 1", "not (6.2/11.2 <= 1)"):
        assert count(dark, text) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "charge = 1 & n_carbon > 24"}, "write `and`"),
        ({"where": "(charge = 1) | planar"}, "write `or`"),
        ({"where": "charge = 1 or 2"}, "where a condition is needed"),
        ({"where": "charge = 1 planar"}, "goes wrong at 'planar'"),
        ({"where": "charge = '1'"}, "is text, where a number"),
        ({"where": "charge = null"}, "is null"),
        ({"where": "charge = 1 -- and planar"}, "comments"),
        ({"where": "16.4/11.2 > 1"}, "no band at 16.4"),
        ({"where": "6.2 > 11.2"}, "only a number"),
        ({"where": "charge in (select zz from read_csv('a.csv'))"}, "takes a list"),
        ({"where": "exists (select 1)"}, "not among"),
        ({"where": " or ".join(f"molecule_id = {n}" for n in range(3000))}, "at most 600 parts"),
        ({"where": "(" * 5000 + "planar" + ")" * 5000}, "cannot read"),
        ({"sort": "n_carbon descending"}, "goes wrong at 'descending'"),
        ({"sort": "-11.2"}, "only a number"),
        ({"sort": "'charge'"}, "names no column"),
        ({"sort": "qqq"}, "no column qqq$"),
        ({"columns": "count(*)"}, "spans rows"),
        ({"columns": "charge n_carbon"}, "goes wrong at 'n_carbon'"),
    ],
    ids=range(19),
)
def test_what_could_mean_something_else_is_refused(benzenoids, options, message):
    with pytest.raises(InputError, match=message):
        benzenoids.query(**options)


def test_repeated_conditions_sorts_and_columns_all_apply(cli, benzenoids, table):
    where = ("--where", "charge = 1", "--where", "n_rings < 7")
    sort = ("--sort", "-n_rings", "--sort", "perron_root")
    shown = ("--columns", "molecule_id", "--columns", "charge")
    rows = json.loads(cli("query", benzenoids.folder.root, *where, *sort, *shown, "--json").out)
    expected = table.filter(charge=1).sort("n_rings", "perron_root", descending=[True, False])
    assert rows == expected["molecule_id", "charge"].to_dicts()


def test_a_users_numbers_are_numbers_and_keep_their_spelling(tmp_path):
    rows = zip(
        (h.NAPHTHALENE, h.ANTHRACENE, h.PYRENE, h.CORONENE),
        ("9", "100", "20,5", "n/a"),
        strict=True,
    )
    lines = "".join(f"{smiles};00{index};{score}\n" for index, (smiles, score) in enumerate(rows))
    (tmp_path / "a.csv").write_text(f"smiles;lot;score\n{lines}")
    database = h.screen_in_process(tmp_path / "db", input=tmp_path / "a.csv", charges=[0])
    assert database.query(sort="-user_score")["user_lot"].to_list() == ["001", "002", "000", "003"]
    assert database.query("user_score > 20")["user_score"].to_list() == ["100", "20,5"]
    assert database.query("user_lot = '002'")["formula"].to_list() == ["C16H10"]
    with pytest.raises(InputError, match="did you mean user_score"):
        database.query("score > 20")
