"""Collecting, beside the vendors' tools."""

import json
import shutil
import subprocess
from pathlib import Path

from timing import Command, medians, peak_megabytes, target

PEERS: dict[str, Command] = {
    "deviceQuery": ["deviceQuery"],
    "nvidia-smi": ["nvidia-smi", "-q", "-x"],
    "clinfo": ["clinfo", "--json"],
}


def absent(gpucaps: Path) -> list[str]:
    report = json.loads(subprocess.run([gpucaps, "collect"], check=True, capture_output=True).stdout)
    return [source["name"] for source in report["sources"] if source["status"] == "absent"]


def run(gpucaps: Path) -> None:
    peers = {name: command for name, command in PEERS.items() if shutil.which(name)}
    ours: dict[str, Command] = {
        "collect": [gpucaps, "collect"],
        "collect --only cuda,nvml": [gpucaps, "collect", "--only", "cuda,nvml"],
        "collect --only opencl": [gpucaps, "collect", "--only", "opencl"],
        "collect, absent APIs skipped": [gpucaps, "collect", *(f"--skip={name}" for name in absent(gpucaps))],
    }
    # The pause lets the kernel finish tearing down one run's driver before the next starts.
    times = medians(ours | peers, runs=21, pause=0.3)
    if "clinfo" in peers:
        target("clinfo ÷ collect --only opencl", times["clinfo"] / times["collect --only opencl"], at_least=2)
    if peers == PEERS:
        target("the three tools in turn ÷ collect", sum(times[name] for name in peers) / times["collect"], at_least=4)
        target("deviceQuery ÷ CUDA and NVML", times["deviceQuery"] / times["collect --only cuda,nvml"], at_least=2)
    added = times["collect"] / times["collect, absent APIs skipped"] - 1
    target(f"time added by the absent {', '.join(absent(gpucaps))}, %", 100 * added, at_most=10)
    target("the supervisor's peak memory, MB", peak_megabytes(ours["collect"]), at_most=20)
