"""collect --measure, beside clpeak. It needs an NVIDIA GPU."""

import json
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from timing import Command, target

# Each rate's name after "measured." and "device.", and its heading in clpeak's output.
RATES = {"memory_bandwidth": "Global memory bandwidth", "fp32_flops": "Single-prec", "fp64_flops": "Double-prec"}


def timed(command: Command, given: str = "") -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.run(command, input=given, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - started, output


def run(gpucaps: Path) -> None:
    if not (shutil.which("clpeak") and shutil.which("nvidia-smi")):
        print("  skipped: there is no clpeak, or no NVIDIA GPU")
        return
    runs = [timed([gpucaps, "collect", "--measure"]) for _ in range(5)]
    gpus = [json.loads(report)["devices"][0] for _, report in runs]
    platforms = [line for line in timed(["clinfo", "--list"])[1].splitlines() if line.startswith("Platform")]
    platform = next(number for number, line in enumerate(platforms) if "NVIDIA" in line)
    peer_seconds, peer = timed(["clpeak", "--platform", str(platform), "--device", "0"])
    seconds = statistics.median(seconds for seconds, _ in runs)
    print(f"  {gpus[0]['name']}: {seconds:.2f} s, and clpeak {peer_seconds:.1f} s")
    target("clpeak's time ÷ ours", peer_seconds / seconds, at_least=10)
    for name, heading in RATES.items():
        section = peer.split(heading)[1].split("\n\n")[0]
        best = 1e9 * max(map(float, re.findall(r": ([\d.]+)", section)))
        rates = [gpu["readings"][f"measured.{name}"] for gpu in gpus]
        peak = float(timed([gpucaps, "get", f"device.{name}", "--", "-#0"], runs[0][1])[1])
        print(f"  {name}: {statistics.median(rates):.4g}, clpeak {best:.4g}, theoretical {peak:.4g}")
        target("the lowest of five runs, in % of clpeak's best", 100 * min(rates) / best, at_least=98)
        target("the highest, in % of the theoretical figure", 100 * max(rates) / peak, at_most=100)
        target("from lowest to highest, %", 100 * (max(rates) / min(rates) - 1), at_most=2)
