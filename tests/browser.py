"""A page in headless Chromium, with no network."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests import system


@contextmanager
def opened(path, width=1280, height=900):
    """A file or a server's address. Fails if the page asks for anything else,
    logs an error, or has a broken image."""
    system.need("the report's test", "chromium")
    problems, served = [], isinstance(path, str)
    address = path if served else path.as_uri()
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_context(
            offline=not served, viewport={"width": width, "height": height}
        ).new_page()
        page.on(
            "request",
            lambda request: (
                request.url.startswith((address, "data:")) or problems.append(request.url)
            ),
        )
        # The server refuses with 409 where the page is to ask or to say why.
        page.on("console", lambda said: "409" in said.text or problems.append(said.text))
        page.on("dialog", problems.append)
        page.on("pageerror", problems.append)
        page.goto(address)
        yield page
        load = "image => {image.loading = 'eager'; return image.decode()}"
        page.locator("img[src]").evaluate_all(f"all => Promise.all(all.slice(0, 200).map({load}))")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert problems == []
