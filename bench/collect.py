"""Collecting on an idle GPU, beside the vendors' tools."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import Command, medians, peak_megabytes, target

PEERS: dict[str, Command] = {
    "deviceQuery": ["deviceQuery"],
    "nvidia-smi": ["nvidia-smi", "-q", "-x"],
    "clinfo": ["clinfo", "--json"],
}

# A driver starts faster while another program's use of it is recent, which is not how users meet it.
RUNS = 9
IDLE_SECONDS = 2


def statuses(gpucaps: Path) -> dict[str, str]:
    report = json.loads(subprocess.run([gpucaps, "collect"], check=True, capture_output=True).stdout)
    return {source["name"]: source["status"] for source in report["sources"]}


def build_cu_init(folder: str) -> Path:
    program = Path(folder, "cu_init")
    subprocess.run(["cc", "-O2", Path(__file__).with_name("cu_init.c"), "-o", program, "-ldl"], check=True)
    return program


def run(gpucaps: Path) -> None:
    sources = statuses(gpucaps)
    absent = [name for name, status in sources.items() if status == "absent"]
    peers = {name: command for name, command in PEERS.items() if shutil.which(name)}
    commands: dict[str, Command] = {
        "collect": [gpucaps, "collect"],
        "collect --only cuda,nvml": [gpucaps, "collect", "--only", "cuda,nvml"],
        "collect --only opencl": [gpucaps, "collect", "--only", "opencl"],
        "collect, absent APIs skipped": [gpucaps, "collect", *(f"--skip={name}" for name in absent)],
    }
    limits: dict[str, Command] = {}
    times: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        if sources["cuda"] == "ok":
            cu_init = build_cu_init(folder)
            limits = {"a bare cuInit": [cu_init], "the same, without its exit": [cu_init, "in-a-child"]}
        # One command at a time, so that no other runs just before it.
        for name, command in (commands | limits | peers).items():
            times |= medians({name: command}, runs=RUNS, pause=IDLE_SECONDS)
    if "clinfo" in peers:
        target("clinfo ÷ collect --only opencl", times["clinfo"] / times["collect --only opencl"], at_least=2)
    if peers == PEERS:
        target("the three tools in turn ÷ collect", sum(times[name] for name in peers) / times["collect"], at_least=4)
    for limit in limits:
        target(f"CUDA and NVML ÷ {limit}", times["collect --only cuda,nvml"] / times[limit], at_most=1.1)
    added = times["collect"] / times["collect, absent APIs skipped"] - 1
    target(f"time added by the absent {', '.join(absent)}, %", 100 * added, at_most=10)
    target("the supervisor's peak memory, MB", peak_megabytes(commands["collect"]), at_most=20)
