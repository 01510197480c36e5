"""Whether time grows no faster than the input, and what --redact adds."""

import json
import tempfile
import uuid
from collections.abc import Callable
from pathlib import Path

import simulate
from simulate import Json
from timing import Command, medians, target

# Sorting and the processor's caches cost a little more than nothing.
MOST_FOR_TEN_TIMES = 13


def small_gpu(number: int) -> Json:
    address = f"{number >> 8:04x}:{number & 0xFF:02x}:01.0"
    return {
        "id": f"gpu{number}",
        "name": "NVIDIA H100",
        "identity": {"pci.address": address, "nvml.uuid": f"GPU-{uuid.uuid4()}", "nvml.serial": str(10**12 + number)},
        "properties": {"nvml.name": "NVIDIA H100", "nvml.memory_info.total": 85520809984, "nvml.vbios_version": "96.1"},
        "readings": {"nvml.total_ecc_errors.uncorrected.volatile": 0},
    }


def small_node(name: str, gpus: int = 2) -> Json:
    return {
        "schema_version": 1,
        "tool": {"name": "gpucaps", "version": "0.1.0"},
        "host": {"name": name, "labels": {"own": name, "simulated": "true"}},
        "sources": [{"name": "nvml", "status": "ok"}],
        "devices": [small_gpu(number) for number in range(gpus)],
    }


def save(folder: Path, reports: list[Json]) -> Path:
    path = folder / f"{uuid.uuid4()}.jsonl"
    path.write_text("".join(json.dumps(report, separators=(",", ":")) + "\n" for report in reports))
    return path


def nodes(folder: Path, count: int, name: Callable[[int], str] = "n{}".format) -> Path:
    return save(folder, [small_node(name(number)) for number in range(count)])


def cloud_name(number: int) -> str:
    return f"ip-10-{number * 7 % 251}-{number * 13 % 241}-{number % 239}"


def with_keys(folder: Path, count: int, value: int) -> Path:
    report = small_node("n1", gpus=1)
    report["devices"][0]["properties"] |= {f"later.key_{number}": value for number in range(count)}
    return save(folder, [report])


def cases(folder: Path) -> list[tuple[str, int, Callable[[int], Command]]]:
    """Each case's name, its smaller size, and its arguments for a size."""
    return [
        ("fleet, small nodes", 2000, lambda size: ["fleet", nodes(folder, size)]),
        ("fleet, named by address", 2000, lambda size: ["fleet", nodes(folder, size, cloud_name)]),
        ("fleet --by a unique label", 2000, lambda size: ["fleet", nodes(folder, size), "--by", "own"]),
        ("fleet, silent hosts", 10_000, lambda size: ["fleet", nodes(folder, 3), "--expect", f"n[1-{size}]"]),
        ("check, small nodes", 2000, lambda size: ["check", nodes(folder, size)]),
        ("get, small nodes", 2000, lambda size: ["get", "nvml.serial", nodes(folder, size)]),
        ("check, devices", 409, lambda size: ["check", save(folder, [small_node("n1", size)])]),
        ("import --redact, devices", 400, lambda size: ["import", "--redact", save(folder, [small_node("n1", size)])]),
        (
            "check --baseline, changed keys",
            4000,
            lambda size: ["check", with_keys(folder, size, 1), "--baseline", with_keys(folder, size, 2)],
        ),
    ]


def run(gpucaps: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case, size, arguments in cases(folder):
            commands = {f"{case}, {count:,}": [gpucaps, *arguments(count)] for count in (size, 10 * size)}
            small, large = medians(commands, runs=5).values()
            target("ten times the input", large / small, at_most=MOST_FOR_TEN_TIMES)

        for count in (200, 2000):
            fleet = folder / str(count)
            simulate.write(fleet, count)
            for command in ("view", "import"):
                plain: Command = [gpucaps, command, fleet, "-o", "/dev/null"]
                both = {f"{command}, {count:,} nodes": plain, "with --redact": [*plain, "--redact"]}
                without, redacted = medians(both, runs=5).values()
                target(f"{command} --redact ÷ {command}", redacted / without, at_most=2)
