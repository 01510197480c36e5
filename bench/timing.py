"""Times commands side by side."""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path

Command = list[str | Path]


def once(command: Command) -> float:
    """Seconds until the command has exited and closed its output, as a caller would wait."""
    started = time.perf_counter()
    result = subprocess.run(command, capture_output=True, check=False)
    elapsed = time.perf_counter() - started
    if result.returncode not in (0, 1):
        raise RuntimeError(f"{command} failed: {result.stderr.decode()}")
    return elapsed


def medians(commands: dict[str, Command], runs: int, pause: float = 0, warm_up: bool = True) -> dict[str, float]:
    """Runs the commands in shuffled rounds, so that drift and what ran just before touch all alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    dice = random.Random(1)
    for _ in range(runs + warm_up):
        for name, command in dice.sample(list(commands.items()), len(commands)):
            time.sleep(pause)
            times[name].append(once(command))
    for name, samples in times.items():
        kept = sorted(sample * 1000 for sample in samples[-runs:])
        print(f"  {name:<44} {statistics.median(kept):9.1f} ms  ({kept[0]:.1f} to {kept[-1]:.1f})")
    return {name: statistics.median(samples[-runs:]) for name, samples in times.items()}


def peak_megabytes(command: Command) -> float:
    """The command's own peak memory, without that of its children."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak = int(line.split()[1])
            time.sleep(0.002)
    return peak * 1024 / 1e6


def target(name: str, figure: float, *, at_least: float = float("-inf"), at_most: float = float("inf")) -> None:
    goal = f"at least {at_least:g}" if at_least > 0 else f"at most {at_most:g}"
    print(f"  {name}: {figure:.2f} ({goal}: {'met' if at_least <= figure <= at_most else 'MISSED'})")
