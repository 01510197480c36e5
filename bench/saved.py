"""Saved reports and other tools' output, beside jq."""

import tempfile
from pathlib import Path

import simulate
from timing import medians, target

CAPTURES = Path(__file__).parents[1] / "tests/fixtures/captures/h100"


def run(gpucaps: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate.write(folder, 5, style="pretty")
        h100, h200 = folder / "node1.json", folder / "node5.json"
        times = medians(
            {
                "show": [gpucaps, "show", h100],
                "check": [gpucaps, "check", h100],
                "jq .": ["jq", ".", h100],
                "diff": [gpucaps, "diff", h100, h200],
                "jq . on both": ["jq", ".", h100, h200],
                "occupancy": [gpucaps, "occupancy", h100, "--threads=256"],
                "view -o": [gpucaps, "view", h100, h200, "-o", folder / "page.html"],
            },
            runs=31,
        )
        for command, peer in [("show", "jq ."), ("check", "jq ."), ("diff", "jq . on both")]:
            target(f"jq ÷ {command}", times[peer] / times[command], at_least=2)

        # The largest published outputs, of eight or ten GPUs, are below 300 KB.
        for output in ["clinfo.txt", "deviceQuery.txt", "nvidia-smi-q.txt", "nvidia-smi.xml"]:
            text = (CAPTURES / output).read_text()
            sizes = {f"import {output}, {size // 1000} KB": size for size in (300_000, 3_000_000)}
            for label, size in sizes.items():
                (folder / label).write_text(text * (size // len(text)))
            small, large = medians({label: [gpucaps, "import", folder / label] for label in sizes}, runs=3).values()
            target("ten times the input", large / small, at_most=11)
