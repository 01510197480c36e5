"""The viewer in Chromium, on simulated fleets."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from gzip import compress
from pathlib import Path
from typing import Any

from selenium import webdriver

import simulate
from timing import target

SCRIPT = (Path(__file__).parent / "browser.js").read_text()


def chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for argument in ["--headless", "--window-size=1400,1000", "--enable-precise-memory-info"]:
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    browser = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
    browser.set_script_timeout(60)
    # The page keeps its WebAssembly memory to itself, so it is caught as it is made.
    spy = """const { instantiate } = WebAssembly; WebAssembly.instantiate = async (...given) => {
        const made = await instantiate(...given);
        window.wasmMemory = (made.instance ?? made).exports.memory; return made; }"""
    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": spy})
    return browser


def call(browser: webdriver.Chrome, function: str, *arguments: object) -> Any:  # noqa: ANN401
    return browser.execute_script(f"{SCRIPT}; return {function}(...arguments)", *arguments)


def dropped(browser: webdriver.Chrome, page: Path, files: list[Path]) -> None:
    times: dict[str, list[float]] = {"parseAll": [], "dropAll": []}
    for _ in range(3):
        browser.get(page.as_uri())
        call(browser, "addPicker").send_keys("\n".join(map(str, files)))
        for function, samples in times.items():
            samples.append(call(browser, function))
    parse, drop = map(statistics.median, times.values())
    print(f"  {len(files)} dropped reports: {drop:.0f} ms; reading and JSON.parse alone: {parse:.0f} ms")
    target("the viewer ÷ JSON.parse", drop / parse, at_most=1)


def compare(small: dict[str, float], large: dict[str, float], sizes: str) -> None:
    for action in small:
        target(
            f"{action}, {sizes}: {large[action]:.0f} ÷ {small[action]:.0f} ms", large[action] / small[action], at_most=2
        )


def run(gpucaps: Path) -> None:
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)

        def page(*inputs: str | Path) -> Path:
            path = folder / f"{time.monotonic_ns()}.html"
            subprocess.run([gpucaps, "view", "-o", path, *inputs], check=True)
            return path

        empty = page("--empty")
        target("the page without reports, KB gzipped", len(compress(empty.read_bytes())) / 1000, at_most=600)
        simulate.write(folder / "large", 12_500)
        simulate.write(folder / "small", 100)
        files = sorted((folder / "large").iterdir())
        dropped(browser, empty, files[:1000])

        fleets, tables = [], []
        for size in ["small", "large"]:
            started = time.perf_counter()
            path = page(folder / size)
            written = time.perf_counter()
            browser.get(path.as_uri())
            call(browser, "until", "#map")
            print(
                f"  the {size} fleet: view -o {written - started:.1f} s, opening {time.perf_counter() - written:.1f} s"
            )
            fleets.append(call(browser, "fleetActions"))
        target("page memory for 12,500 nodes, MB", call(browser, "megabytes"), at_most=500)
        compare(fleets[0], fleets[1], "12,500 and 100 nodes")

        for count in [4, 64]:
            # H100s and H200s in turn, each from a node of its own.
            chosen = [files[index if index % 2 else -1 - index] for index in range(count)]
            browser.get(page(*(f"{file}#0" for file in chosen)).as_uri())
            tables.append(call(browser, "tableActions"))
        compare(tables[0], tables[1], "64 and 4 columns")
