"""The viewer in Chromium, on simulated fleets."""

import json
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
    for source in [spy, f"{{ {SCRIPT}; window.usableAt = usableAt(); }}"]:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
    return browser


def call(browser: webdriver.Chrome, function: str, *arguments: object) -> Any:  # noqa: ANN401
    return browser.execute_script(f"{SCRIPT}; return {function}(...arguments)", *arguments)


def opening(page: Path) -> None:
    times = []
    for _ in range(5):
        # A new browser has compiled none of the page.
        with chromium() as browser:
            time.sleep(1)
            browser.get(page.as_uri())
            times.append(browser.execute_script("return window.usableAt"))
    target("the page without reports is usable after, ms", statistics.median(times), at_most=500)


def dropped(page: Path, files: list[Path], title: str, at_most: float) -> None:
    def in_new_browser(function: str, *arguments: object) -> Any:  # noqa: ANN401
        # A browser remembers optimised code and the sizes of files, which would favour whoever comes later.
        with chromium() as browser:
            browser.get(page.as_uri())
            call(browser, "addPicker").send_keys("\n".join(map(str, files)))
            time.sleep(1)
            return call(browser, function, *arguments)

    all_at_once, few_at_once, drops = [], [], []
    for _ in range(5):
        all_at_once.append(in_new_browser("parseAll", len(files)))
        few_at_once.append(in_new_browser("parseAll", 16))
        drops.append(in_new_browser("dropAll"))
    parse = min(statistics.median(all_at_once), statistics.median(few_at_once))
    drop, pause, steps = (statistics.median(each[name] for each in drops) for name in ["total", "pause", "steps"])
    print(f"  {len(files)} dropped reports, {title}: {drop:.0f} ms, with {steps} steps of progress")
    target(f"÷ reading and JSON.parse, {parse:.0f} ms", drop / parse, at_most=at_most)
    target("the longest pause meanwhile, ms", pause, at_most=100)


def rewritten(files: list[Path], folder: Path, *, indent: int | None = None, distinct: bool = False) -> list[Path]:
    """Copies of reports. Distinct ones share no device's properties, so that each is parsed and analysed in full."""
    folder.mkdir()
    for number, file in enumerate(files):
        report = json.loads(file.read_text())
        for device in report["devices"] if distinct else []:
            device["properties"]["cuda.clock_rate"] = 1_000_000 + number
        separators = None if indent else (",", ":")
        (folder / file.name).write_text(json.dumps(report, indent=indent, separators=separators))
    return sorted(folder.iterdir())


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
        target("the page without reports, KB gzipped", len(compress(empty.read_bytes())) / 1000, at_most=1000)
        opening(empty)
        simulate.write(folder / "large", 12_500)
        simulate.write(folder / "small", 100)
        files = sorted((folder / "large").iterdir())
        some = files[:1000]
        dropped(empty, some, "as collected", at_most=0.5)
        dropped(empty, rewritten(some, folder / "indented", indent=2), "indented", at_most=0.5)
        dropped(empty, rewritten(some, folder / "distinct", distinct=True), "no two alike", at_most=1)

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
