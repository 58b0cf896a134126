"""The explorer's own command, on loopback, and its page in a real browser."""

import http.client
import shlex
import shutil
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.browser import explorer, laptop_window, settle
from tests.helpers import CYANONAPHTHALENE, NAPHTHALENE, file_digests, screen_in_process

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def server(benzenoids):
    before = file_digests(benzenoids.folder.root)
    with explorer(benzenoids.folder.root) as (address, process_id):
        yield SimpleNamespace(address=address, process_id=process_id)
    assert file_digests(benzenoids.folder.root) == before


@pytest.fixture(scope="module")
def window():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with laptop_window() as opened:
        yield opened


@pytest.fixture
def page(window, server):
    page = window.new_page()
    problems = []
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda sent: "127.0.0.1" in sent.url or problems.append(sent.url))
    page.goto(server.address)
    settle(page)
    yield page
    page.close()
    assert [each for each in problems if not each.startswith("data:")] == []


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    settle(page)


def n_shown(page):
    return int(page.inner_text("#count").split()[0].replace(",", ""))


def test_only_this_machine_with_the_token_is_answered(server):
    address = urlsplit(server.address)

    def status(path, **headers):
        connection = http.client.HTTPConnection(address.hostname, address.port)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert status(f"/api/list?{address.query}") == 200
    assert {status(path) for path in ("/", "/api/list", "/api/download")} == {403}
    assert status("/api/start?token=%C3%A9") == 403
    assert status(f"/?{address.query}", Host="example.invalid") == 400
    assert status(f"/api/spectra?{address.query}&chosen=999999") == 400
    sockets = psutil.Process(server.process_id).net_connections()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_filters_and_a_dragged_box_give_the_rows_of_the_shown_command(page, cli, benzenoids):
    enter(page, "[name=least]", "24")
    page.check("[name=charge][value='1']")
    page.select_option("[name=edge]", index=1)
    enter(page, "[name=where]", "n_solo > 1 or n_duo > 8")
    table = benzenoids.table.collect().filter(pl.col("n_carbon") >= 24, "planar", charge=1)
    filtered = len(table.filter((pl.col("n_solo") > 1) | (pl.col("n_duo") > 8)))
    assert n_shown(page) == filtered
    page.mouse.move(400, 140)
    page.mouse.down()
    page.mouse.move(700, 260, steps=4)
    page.mouse.up()
    expect(page.locator("#boxes .chip")).to_have_count(1)
    enter(page, "[name=sort]", "6.2/7.7")
    narrowed = n_shown(page)
    lines = cli(*shlex.split(page.inner_text("#command"))[1:]).out.splitlines()[1:]
    assert 0 < narrowed == len(lines) < filtered
    assert page.get_attribute(".choose", "title").split(":")[0] == lines[0].split()[0]
    with page.expect_download() as download:
        page.click("#download")
    assert len(pl.read_csv(download.value.path())) == narrowed
    page.reload()
    settle(page)
    assert (n_shown(page), page.input_value("[name=least]")) == (narrowed, "24")
    page.go_back()
    page.go_back()
    expect(page.locator("#count")).to_contain_text(f"{filtered} of")


def test_chosen_similar_and_pasted_molecules_show_their_spectra(page, benzenoids):
    page.click("#next")
    settle(page)
    page.locator(".card .link").nth(1).click()
    settle(page)
    expect(page.locator(".card > small").first).to_have_text("0")
    plot = "document.querySelector('#spectra .plot')"
    microns, values = page.evaluate(f"[{plot}.data[0].x, {plot}.data[0].y]")
    expected = benzenoids.spectra_at(pl.Series([13])).curves(1e4 / np.array(microns))[0]
    np.testing.assert_allclose(values, expected, atol=1e-6)
    page.check("[name=all_charges]")
    page.select_option("[name=emission]", "true")
    enter(page, "#predict input", CYANONAPHTHALENE)
    expect(page.locator("#legend i")).to_have_count(8)
    expect(page.locator("#legend .chip").last).to_contain_text("physics ±")
    page.mouse.move(500, 560)
    page.mouse.down()
    page.mouse.move(700, 565, steps=4)
    page.mouse.up()
    page.wait_for_url("**zoom=um*")


def test_mistakes_and_empty_results_are_said_as_text(page):
    enter(page, "[name=where]", "n_carbn > 3")
    expect(page.locator("#list .message")).to_contain_text("n_carbon")
    enter(page, "[name=where]", "n_carbon > 300")
    expect(page.locator("#list .message")).to_contain_text("No spectrum matches")
    enter(page, "#predict input", MARKUP)
    expect(page.locator("#spectra .message")).to_contain_text(MARKUP)
    page.click("#legend .chip button")
    expect(page.locator("#spectra .message")).to_contain_text("Choose molecules")


def test_a_users_names_stay_text(page, tmp_path):
    (tmp_path / "a.csv").write_text(f"smiles,name\n{NAPHTHALENE},{MARKUP}\n")
    screen_in_process(tmp_path / "db", input=tmp_path / "a.csv")
    with explorer(tmp_path / "db") as (address, _):
        page.goto(address)
        expect(page.locator(".card").first).to_contain_text(MARKUP, timeout=30_000)


def test_a_dropped_spectrum_is_fitted(page, benzenoids):
    microns = np.linspace(5.2, 14.6, 400)
    flux = benzenoids.spectra(range(300, 400), 1).curves(1e4 / microns, emission=True).mean(0)
    text = "\n".join(f"{a} {b}" for a, b in zip(microns, flux, strict=True))
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([text], "mine.txt"));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        text,
    )
    settle(page)
    expect(page.locator("#fit .message")).to_contain_text("mine.txt does not state its units")
    enter(page, "[name=wavelength_unit]", "um")
    enter(page, "[name=flux_unit]", "Jy")
    expect(page.locator("#fit caption")).to_contain_text("Answer: ok")
