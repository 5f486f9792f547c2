"""The report on a laptop, on a phone and on paper. The data is synthetic."""

import base64
import io
import re
import shutil
import socket

import numpy as np
import polars as pl
import pytest

import segment as sg

HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", "$x^$"]
PAPERS = {"A4": (21.0, 29.7), "Letter": (21.59, 27.94)}


@pytest.fixture(scope="module")
def hostile():
    return sg.tree(pl.DataFrame({"</script><b>": HOSTILE * 100, "@y": HOSTILE * 100}), "@y")


@pytest.fixture(scope="module")
def large():
    """Three classes, five levels, and long names that differ at their ends."""
    rng, names = (
        np.random.default_rng(0),
        [f"Curricular units of the second semester ({end})" for end in ("approved", "enrolled", "graded")],
    )
    x = rng.normal(size=(5000, 3)).round(1)
    y = np.array(["Graduate", "Enrolled", "Dropout"])[np.digitize(x.sum(1) + rng.normal(size=5000), [0, 1])]
    return sg.tree(pl.DataFrame(x, names).with_columns(y=y), "y", event="Dropout", method="cart", min_child=100)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright, which .ci/run installs")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH, which .ci/run installs")
    with api.sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


def opened(browser, model, path, width):
    model.report(path)
    page, problems = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    page.goto(path.as_uri())
    return page, problems


def test_the_tree_zooms_folds_and_gives_details(browser, tree, tmp_path):
    page, problems = opened(browser, tree, tmp_path / "r.html", 1200)
    root = page.locator('[data-node="0"]')
    width = root.bounding_box()["width"]
    page.click("#zoom-in")
    assert root.bounding_box()["width"] > 1.1 * width
    page.click('[data-node="7"]')
    assert tree.tables["nodes"]["rule"][7] in page.inner_text("#details")
    page.keyboard.press("Escape")
    page.locator(".fold").first.click()
    assert page.locator(".screen .box:visible").count() == 1
    page.click("#unfold")
    assert page.locator(".screen .box:visible").count() == tree.stats["nodes"]
    assert page.pdf().startswith(b"%PDF")
    assert problems == []


def test_a_phone_never_scrolls_sideways(browser, tree, hostile, tmp_path):
    for model in (tree, hostile):
        page, problems = opened(browser, model, tmp_path / "r.html", 375)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert problems == []


@pytest.mark.parametrize("width", [1280, 390])
def test_the_first_screen_has_the_segments(browser, tree, tmp_path, width):
    page, _ = opened(
        browser, tree.name({int(tree.tables["segments"]["node"][0]): "Struggling"}), tmp_path / "r.html", width
    )
    first = page.locator("#lead tbody tr").first
    box = first.bounding_box()
    assert (box["y"] + box["height"] < 800, "Struggling" in first.inner_text()) == (True, True)
    assert width < 400 or page.locator("#terms").bounding_box()["y"] < 800
    assert "had not seen" in page.inner_text(".verdict")
    assert (
        page.locator("#analyst .figures, #analyst .settings").count()
        == page.locator(".figures, .settings").count()
        == 2
    )


def test_the_details_never_cover_their_node_and_keep_the_focus(browser, large, tmp_path):
    page, problems = opened(browser, large, tmp_path / "r.html", 1280)
    assert page.evaluate("(c => c.scrollWidth <= c.clientWidth)(document.querySelector('.canvas'))")
    assert page.locator(".screen .box:visible").count() == large.stats["nodes"]
    assert re.search("Dropout.*Enrolled.*Graduate", " ".join(page.locator(".key span:has(i)").all_inner_texts()))
    assert "Dropout rate" in page.inner_text("#lead thead")
    for leaf in large.tables["segments"]["node"]:
        (node := page.locator(f'[data-node="{leaf}"]')).focus()
        page.keyboard.press("Enter")
        own, panel = node.bounding_box(), page.locator("#details").bounding_box()
        assert own["y"] + own["height"] <= panel["y"] or panel["y"] + panel["height"] <= own["y"]
    page.click("#close")
    assert page.evaluate("document.activeElement.dataset.node") == str(leaf)
    node.click()
    page.locator(".fold").first.click()
    assert (page.locator("#details").is_hidden(), problems) == (True, [])


def test_on_a_phone(browser, large, tmp_path):
    page, _ = opened(browser, large, tmp_path / "r.html", 390)
    labels = "cells => cells.map(cell => getComputedStyle(cell, '::before').content)"
    assert '"Predicts"' in page.locator("#segments .scroll tbody tr").first.locator("td").evaluate_all(labels)
    page.locator('[data-node="1"] ~ .fold').click()
    child = page.locator('[data-node="3"]').bounding_box()
    assert (0 <= child["x"] < 390 - child["width"], 0 <= child["y"] < 800) == (True, True)
    assert min(button.bounding_box()["height"] for button in page.locator("button:visible").all()) >= 44
    assert "only" in page.evaluate("getComputedStyle(document.documentElement).colorScheme")
    assert "zoom:" not in page.content()


def assert_whole_and_legible(pdf, wanted):
    with pytest.importorskip("pdfplumber").open(io.BytesIO(pdf)) as document:
        letters = [(page, letter) for page in document.pages for letter in page.chars if letter["text"].isalnum()]
        assert min(letter["size"] for _, letter in letters if letter["upright"]) >= 7
        assert max(letter["x1"] - page.width for page, letter in letters) < -30
        text = "".join(letter["text"] for _, letter in letters)
    assert [each for each in wanted if each not in text] == []


def every_node(tree):
    return [f"Node{number}n{round(node.outcome.n)}" for number, node in enumerate(tree.nodes)]


@pytest.mark.parametrize("paper", PAPERS)
def test_paper_has_every_node_and_column_even_from_a_phone(browser, large, students, tmp_path, paper):
    page, _ = opened(browser, large, tmp_path / "r.html", 390)
    assert_whole_and_legible(page.pdf(format=paper), [*every_node(large), "semesterapproved", "stopreason"])
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 36)), [f"item{j}x" for j in range(36)])
    for model, wanted in (
        (sg.correlate(wide), wide.columns),
        (sg.discretize(students, target="retained"), ["WoE"]),
        (sg.cluster(students), []),
    ):
        assert_whole_and_legible(opened(browser, model, tmp_path / "r.html", 1280)[0].pdf(format=paper), wanted)


def test_in_firefox(large, tmp_path):
    driver = pytest.importorskip(
        "marionette_driver.marionette", reason="needs marionette-driver, which .ci/run installs"
    )
    if not (binary := shutil.which("firefox-esr")):
        pytest.skip("needs firefox-esr on the PATH, which .ci/run installs")
    large.report(path := tmp_path / "r.html")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    firefox = driver.Marionette(bin=binary, port=port, headless=True, gecko_log=str(tmp_path / "log"))
    try:
        firefox.start_session()
        firefox.set_window_rect(width=1280, height=800)
        firefox.navigate(path.as_uri())
        root = firefox.find_element("css selector", '[data-node="0"]')
        assert firefox.execute_script(
            "const c = document.querySelector('.canvas'); return c.scrollWidth <= c.clientWidth"
        )
        width = root.rect["width"]
        firefox.find_element("id", "zoom-in").click()
        root.click()
        assert (root.rect["width"] > 1.1 * width, "all rows" in firefox.find_element("id", "details").text) == (
            True,
            True,
        )
        for across, down in PAPERS.values():
            settings = {"page": {"width": across, "height": down}, "background": True}
            pdf = firefox._send_message("WebDriver:Print", settings, key="value")
            assert_whole_and_legible(base64.b64decode(pdf), [*every_node(large), "stopreason"])
    finally:
        firefox.cleanup()
