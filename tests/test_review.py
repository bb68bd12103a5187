"""`startover review` in a browser, on a run of embeddings whose images are digits."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import load_digits

import startover
from startover.clustering.arrays import unit
from startover.curation.curated import Curated
from startover.datasets.log import read_log
from startover.review import guard
from tests import browser, system
from tests.test_clustering import planted

NASTY = "=<img src=x onerror=alert(1)>"
MILK, OAT, NEW, JUNK, BURST = (
    range(40),
    range(40, 60),
    range(100, 180),
    range(180, 183),
    range(183, 188),
)
WRONG = 60  # a juice that is labelled as milk


def command(folder, *words):
    done = subprocess.run(
        [sys.executable, "-m", "startover", *words], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Two known classes and two new ones. Twenty oat milks are so like milk that they join it."""
    folder, rng = tmp_path_factory.mktemp("review"), np.random.default_rng(1)
    features, truth, _ = planted([60, 40, 40, 40], 0, noise=0.5, width=128)
    features[OAT] += 0.03 * rng.normal(size=128)
    dirt = [rng.normal(size=(3, 128)), features[179] + 0.002 * rng.normal(size=(5, 128))]
    features, digits = unit(np.vstack([features, *dirt])), load_digits()
    labels = np.full(188, None)
    labels[[*range(8), WRONG]], labels[61:68] = "milk", NASTY
    (folder / "images").mkdir()
    ids = [f"images/{row}.png" for row in range(187)] + ["<b>no image"]
    for name, digit in zip(ids[:-1], [*truth, 7, 8, 9, 3, 3, 3, 3], strict=True):
        Image.fromarray((15 * digits.images[digits.target == digit][0]).astype("u1")).save(
            folder / name
        )
    pd.DataFrame({"id": ids, "feature": list(features), "label": labels}).to_parquet(
        folder / "own.parquet"
    )
    assert "Images that fit nowhere: 3. Labels that look wrong: 1." in command(
        folder, "run", "own.parquet", "--classes", "4"
    )
    return folder


@pytest.fixture
def out(done, tmp_path):
    return shutil.copytree(done / "own-startover", tmp_path / "out", symlinks=True)


@contextmanager
def serving(out):
    words = [sys.executable, "-m", "startover", "review", out, "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.kill()


def logged(out):
    """How many things the person has said."""
    return sum(not action.follows for action in read_log(out / "corrections.jsonl"))


class Page:
    def __init__(self, page):
        self.page, self.tiles = page, page.locator(".tile")
        self.settle()

    def settle(self):
        expect(self.page.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)

    def sizes(self):
        entries = self.page.locator("aside button").all_inner_texts()
        return {
            name: int(size)
            for name, _, size in (e.rpartition("\n") for e in entries)
            if size.isdigit()
        }

    def open(self, title):
        self.page.locator("aside").get_by_title(title, exact=True).click()

    def do(self, key, name=None):
        with self.page.expect_response(re.compile("api/(act|split)")) as answer:
            self.page.keyboard.press(key)
            if name:
                self.page.locator("#picker input").fill(name)
                self.page.keyboard.press("Enter")
        said = answer.value.json()
        expect(self.page.locator("#status")).to_contain_text(said.get("message", "would split"))
        self.settle()


def test_a_curator_sees_everything_and_corrects_it(out):
    with serving(out) as address, browser.opened(address, height=1400) as tab:
        page = Page(tab)
        start = {"Outliers": 3, "Suspect labels": 1, "Duplicates": 6, "milk": 61, NASTY: 39}
        first, second = (name for name in page.sizes() if name.startswith("Cluster"))
        assert page.sizes().items() >= start.items()
        assert page.tiles.count() == page.sizes()[first]

        page.open("milk")
        page.do("s")
        proposed = tab.locator('.tile[aria-selected="true"]').evaluate_all(
            "all => all.map(t => t.title)"
        )
        assert sorted(proposed) == [f"images/{row}.png" for row in OAT]
        page.do("m", "oat milk")
        assert (page.sizes()["milk"], page.sizes()["oat milk"]) == (41, 20)

        page.open("Suspect labels")
        page.tiles.first.dblclick()
        expect(tab.locator("#enlarged figcaption").first).to_contain_text(f"images/{WRONG}.png")
        assert tab.locator("#enlarged .strip img").count() == 12
        page.do("1")
        assert (page.sizes()["milk"], page.sizes()[NASTY], page.sizes()["Suspect labels"]) == (
            40,
            40,
            0,
        )

        page.open(first)
        page.do("n", "tea")
        assert tab.inner_text("#title") == "tea"
        page.do("n", "Tea")
        page.open(second)
        page.do("g", "tea")
        assert (page.sizes()["Tea"], second in page.sizes()) == (85, False)
        page.do("u")
        assert second in page.sizes()

        page.open("Outliers")
        tab.keyboard.press("x")  # which does nothing without a selection
        tab.keyboard.press("a")
        page.do("x")
        page.open("Excluded")
        tab.keyboard.press("ArrowRight")
        tab.keyboard.press("Space")
        page.do("r")
        assert (page.sizes()["Excluded"], page.sizes()["Outliers"]) == (2, 1)

        page.open("Questions")
        expect(tab.locator("#question .answers")).to_be_visible()
        size = page.sizes()[second]
        page.do("m", "coffee")  # one answer names the last unnamed cluster
        assert (page.sizes()["coffee"], second in page.sizes()) == (size, False)
        expect(tab.locator("#status")).to_contain_text(f"{size - 1} other images followed")
        expect(tab.locator("#question .answers")).to_be_visible()
        asked, lines = (
            tab.inner_text("#question figcaption").split()[0],
            logged(out),
        )
        with tab.expect_response("**/api/act"):
            tab.evaluate(
                "for (const key of '12') dispatchEvent(new KeyboardEvent('keydown', {key}))"
            )
        page.settle()
        assert logged(out) == lines + 1
        page.do("u")
        expect(tab.locator("#question figcaption").first).to_contain_text(asked)
        ended = page.sizes()

    with serving(out) as address, browser.opened(address) as tab:  # the first one was killed
        page = Page(tab)
        assert page.sizes() == ended
        tab.click("#export")
        expect(tab.locator("#status")).to_contain_text("Linked 185 images into 6 folders")
        assert len(os.listdir(out / "sorted/oat milk")) == 20


def test_two_tabs_a_command_and_a_retraining_lose_nothing(out):
    with serving(out) as address, browser.opened(address) as tab:
        page, other = Page(tab), tab.context.new_page()
        other.goto(address)
        Page(other).do("n", "tea")
        command(out, "rename", ".", "MILK", "cow's milk")
        assert "20 of its 61 images" in command(out, "split", ".", "cow's milk", "oat")
        command(out, "exclude", ".", "<b>no image")
        expect(tab.locator("aside")).to_contain_text("Excluded")
        page.settle()
        wanted = {"cow's milk": 41, "oat": 20, "Excluded": 1}
        assert page.sizes().items() >= wanted.items()
        command(out, "export", ".", "features.parquet")
        tab.click("#retrain")
        expect(tab.get_by_label("Classes in all")).to_have_value("5")  # the split has added one
        tab.keyboard.press("Enter")
        expect(tab.locator("#status")).to_contain_text("Expect about", timeout=60_000)
        page.open("tea")
        page.do("n", "green tea")  # while the run is being planned
        page.tiles.nth(3).click()
        chosen = tab.locator('.tile[aria-selected="true"]')
        image = chosen.get_attribute("title")
        tab.keyboard.press("m")
        expect(tab.locator("#status")).to_contain_text("The run moved", timeout=120_000)
        assert chosen.get_attribute("title") == image
        page.do("Shift", "one more")  # in the dialog, which is still open
        assert page.sizes()["one more"] == 1
        tab.reload()
        assert Page(tab).sizes().items() >= wanted.items()
        assert "green tea" in page.sizes()
    assert len(pd.read_parquet(out / "results/own/labels.parquet")) == 187
    predicted = startover.load(out).predict(out / "features.parquet").set_index("id")["label"]
    assert set(predicted[[f"images/{row}.png" for row in OAT]]) == {"oat"}


def test_the_report_card_is_shown_and_a_user_can_say_that_nothing_is_new(done, out):
    card = startover.load(out).report_card
    assert card.held_back == 16
    assert card.classes.set_index("label")["accuracy"].to_dict() == {NASTY: 1, "milk": 8 / 9}
    with browser.opened(out / "report.html") as report:
        assert card.headline in report.inner_text("main")
    with serving(out) as address, browser.opened(address) as tab:
        page = Page(tab)
        tab.click("#card")
        for words in card.headline, NASTY, "89%":
            expect(tab.locator("#asking")).to_contain_text(words)
        tab.keyboard.press("Escape")
        tab.click("#retrain")
        tab.get_by_label("Nothing is new").check()
        tab.locator("#asking .main").click()
        expect(tab.locator("#status")).to_contain_text("The run moved", timeout=120_000)
        assert not [name for name in page.sizes() if name.startswith("Cluster")]
    said = command(out, "run", done / "own.parquet", "--out", ".")
    assert "and found no new one" in said
    assert "An image of a known class gets its right name" in said


def test_the_page_acts_on_no_more_than_was_meant(out):
    with serving(out) as address, browser.opened(address) as tab:
        page, status = Page(tab), tab.locator("#status")
        page.open("milk")
        page.tiles.first.click()
        tab.dblclick("#exclude", delay=150)
        expect(status).to_have_text("Excluded 1 image.")
        page.settle()
        assert (page.sizes()["Excluded"], tab.locator("dialog[open]").count()) == (1, 0)
        tab.click("#exclude")
        expect(tab.locator("#asking")).to_contain_text("Exclude 60 images?")
        tab.keyboard.press("Enter")  # which cancels

        page.do("v")
        expect(tab.locator("#about")).to_contain_text("all checked")
        with tab.expect_response("**/api/act"):
            tab.keyboard.down("Control")
            for _ in range(5):
                tab.keyboard.down("z")
            tab.keyboard.up("z")
            tab.keyboard.up("Control")
        expect(tab.locator("#redo")).to_be_enabled()
        assert page.sizes()["Excluded"] == 1
        page.do("Control+Shift+Z")
        expect(tab.locator("#about")).to_contain_text("all checked")

        command(out, "rename", ".", "milk", "whole milk")
        expect(tab.locator("#title")).to_have_text("whole milk")
        tab.keyboard.press("u")
        expect(tab.locator("#asking")).to_contain_text("in another tab or by a command")
        tab.keyboard.press("Escape")

        held = []
        tab.route("**/api/split", lambda route: held.append(route))
        with tab.expect_request("**/api/split"):
            tab.keyboard.press("s")
        page.open(NASTY)
        with tab.expect_response("**/api/split"):
            held[0].continue_()
        expect(status).to_have_text("")
        expect(tab.locator("#chosen")).to_be_hidden()

        tab.select_option("#order", "doubtful")
        order = page.tiles.evaluate_all("all => all.map(tile => tile.title)")
        page.tiles.first.dblclick()
        for image in order[:3]:
            expect(tab.locator("#enlarged figcaption").first).to_contain_text(f"{image} ·")
            page.do("1")
        expect(tab.locator("#enlarged output")).to_have_text("Confirmed 1 image.")
        tab.keyboard.press("Escape")

        page.tiles.first.click()
        tab.keyboard.press("m")
        tab.locator("#picker input").fill("whole mikl")
        tab.keyboard.press("Enter")
        tab.get_by_text("Yes, whole milk").click()
        expect(status).to_have_text("Put 1 image into 'whole milk'.")

        for width in 720, 390:
            tab.set_viewport_size({"width": width, "height": 800})
            for _ in range(2):
                for button in tab.locator("nav button:visible, #actions button:visible").all():
                    expect(button).to_be_in_viewport(ratio=1)
                page.tiles.first.click()
        tab.set_viewport_size({"width": 1280, "height": 900})

        page.open("Questions")
        asked = set()
        for _ in range(33):
            caption = tab.locator("#question figcaption").first
            asked.add(text := caption.inner_text())
            tab.keyboard.press("ArrowRight")
            expect(caption).not_to_have_text(text)
        assert len(asked) == 33


def test_the_page_works_in_firefox(out, tmp_path):
    system.need("the page's test", "firefox-esr")
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = {"bin": shutil.which("firefox-esr"), "port": free.getsockname()[1]}
    firefox = Marionette(**options, headless=True, workspace=str(tmp_path), gecko_log=str(tmp_path))

    def expecting(selector, text):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText).join()"
        Wait(firefox, 30).until(
            lambda _: text in firefox.execute_script(script, [selector]), message=text
        )

    def press(*keys):
        expecting('[aria-busy="false"]', "startover")
        firefox.actions.sequence("key", "keys").send_keys("".join(keys)).perform()

    try:
        with serving(out) as address:
            firefox.start_session()
            firefox.navigate(address + f"#{Curated(out).look().numbers['milk']}")
            expecting("#title", "milk")
            press("s")
            expecting("#chosen", "20 images selected")
            press("m", "oat", Keys.ENTER)
            expecting("#status", "Put 20 images into 'oat'.")
            expecting("#about", "41 images")
            for key, about in ("v", "all checked"), ("u", "labelled"), ("y", "all checked"):
                press(key)
                expecting("#about", about)
            press(Keys.ENTER)
            expecting("#enlarged", "Which class is it?")
            press("x")
            expecting("#enlarged output", "Excluded 1 image.")
            assert firefox.execute_script("return document.querySelector('.tile img').naturalWidth")
    finally:
        firefox.cleanup()
    assert logged(out) == 5


def test_only_the_page_itself_is_served_and_only_the_runs_images(out):
    files = {path: path.stat().st_mtime_ns for path in out.rglob("*.*")}
    with serving(out) as address:

        def status(path, body=None, **headers):
            connection = http.client.HTTPConnection(urlsplit(address).netloc)
            headers = {"Content-Type": "application/json"} | {
                k.replace("_", "-"): v for k, v in headers.items()
            }
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            status.last = connection.getresponse()
            return status.last.status

        assert status("/api/state", Host="localhost:9") == 200  # as through a tunnel
        run = (state := json.load(status.last))["generation"]
        action = {"kind": "exclude", "images": {"<b>no image": state["cluster"][0]}}
        assert status("/", Host="example.org") == 403
        assert status(f"/api/{run}/1/small", Sec_Fetch_Site="cross-site") == 403
        assert status("/api/act", action, Origin="http://127.0.0.1:9") == 403
        assert status("/api/act", action, Content_Type="text/plain") == 403
        assert status(f"/api/{run}/188/large") == status("/static/../app.py") == 404
        assert status("/api/act", action | {"images": [-1]}) == 400
        assert status("/api/act", action | {"images": {"images/0.png": 99}}) == 409
        assert status("/api/act", action | {"kind": "move", "name": "a\nb"}) == 409
        assert status("/predictions.csv") == 200
        assert files == {path: path.stat().st_mtime_ns for path in out.rglob("*.*")}
        assert status("/api/act", action) == 200
        assert logged(out) == 1


def test_the_owner_of_a_connection_is_known():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        assert guard.owner(client.getsockname()[1], server.getsockname()[1]) == os.getuid()
