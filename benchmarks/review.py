"""The review page's times in headless Chromium: python -m benchmarks.review FOLDER

FOLDER is a run's. The actions are taken back afterwards.
"""

import re
import shutil
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

SCROLL = """async () => {
  const grid = document.getElementById("grid"), times = [];
  for (let frame = 0; frame < 120; frame++) {
    grid.scrollTop += 60;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, frame) => time - times[frame]).sort((a, b) => a - b);
}"""


def settled(page: Page) -> None:
    page.wait_for_selector('body[aria-busy="false"]', timeout=120_000)


def act(page: Page, what: str, key: str, name: str = "") -> None:
    if name:
        page.keyboard.press(key)
        page.locator("#picker input").fill(name)
    started = time.monotonic()
    with page.expect_response("**/api/act"):
        page.keyboard.press("Enter" if name else key)
    confirmed = time.monotonic() - started
    settled(page)
    print(f"{what}: confirmed in {confirmed:.2f} s, settled in {time.monotonic() - started:.1f} s")


def main(folder: str) -> None:
    command = [sys.executable, "-m", "startover", "review", folder, "--no-browser"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                page.goto(re.findall(r"http\S+", server.stdout.readline())[0])
                page.wait_for_selector(".tile")
                print(f"usable {time.monotonic() - started:.1f} s after the command")
                settled(page)
                print(f"the graph is ready after {time.monotonic() - started:.1f} s")
                buttons = page.locator("aside button:has(img)")
                sizes = [
                    int(text.split()[-1].replace(",", "")) for text in buttons.all_inner_texts()
                ]
                buttons.nth(sizes.index(max(sizes))).click()
                frames = page.evaluate(SCROLL)
                print(f"scrolling {max(sizes)} images: a frame takes {frames[60]:.0f} ms,", end=" ")
                print(f"and one in twenty {frames[113]:.0f}")
                page.locator(".tile").last.click()
                act(page, "moving an image", "m", "a new class")
                buttons.first.click()
                act(page, "naming a cluster", "n", "another new class")
                page.get_by_title("Questions", exact=True).click()
                page.wait_for_selector("#question .answers")
                act(page, "answering a question", "1")
                for _ in range(2):
                    act(page, "undoing", "u")
            finally:
                server.terminate()


if __name__ == "__main__":
    main(sys.argv[1])
