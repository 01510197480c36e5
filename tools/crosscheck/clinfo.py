"""Reads `clinfo --raw`."""

import re
from collections.abc import Iterator

from claims import Claim, Report, Values

LINE = re.compile(r"^(?:\[(?P<platform>[^/\]]*)/(?P<device>[^\]]*)\])?\s+(?P<name>CL_\w+) *(?P<value>.*)$", re.M)

# The first needs a kernel to be built, and the second holds pointers.
NOT_COLLECTED = {"CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", "CL_DEVICE_P2P_DEVICES_AMD"}
# Drivers leave these unwritten where there is no LUID, and clinfo prints what was in its buffer.
NEED_A_LUID = {"CL_DEVICE_LUID_KHR", "CL_DEVICE_NODE_MASK_KHR"}
# These change between two calls.
READINGS = {"CL_DEVICE_GLOBAL_FREE_MEMORY_AMD", "CL_DEVICE_PROFILING_TIMER_OFFSET_AMD"}


def claims(text: str, report: Report) -> Iterator[Claim]:
    platforms: list[dict[str, str]] = []
    devices: dict[tuple[int, int], dict[str, str]] = {}
    platform = -1
    for line in LINE.finditer(text):
        name, value = line["name"], line["value"].strip()
        if line["platform"] is None:
            platforms += [{}] if name == "CL_PLATFORM_NAME" else []
            platforms[-1][name] = value
        elif name == "CL_PLATFORM_NAME":
            platform += 1
        elif line["device"] != "*":
            devices.setdefault((platform, int(line["device"])), {})[name] = value

    for (platform, index), theirs in devices.items():
        ours = find(report, platforms[platform]["CL_PLATFORM_NAME"], index)
        for name, value in (platforms[platform] | theirs).items():
            if name in NOT_COLLECTED | READINGS or (name in NEED_A_LUID and not ours.get("luid_valid_khr")):
                continue
            key = re.sub("^CL_(DEVICE_)?", "", name).lower()
            key = "queue_on_host_properties" if key == "queue_properties" else key
            own = ours.get(key)
            if key in ("half_fp_config", "double_fp_config") and own:
                # clinfo prints this bit for single precision only.
                own = [flag for flag in own if flag != "correctly_rounded_divide_sqrt"]
            yield Claim(f"opencl.{key}", value, own, agrees(value, own))


def find(report: Report, platform: str, index: int) -> Values:
    """The values that one platform gives for one device, without their prefix."""
    for device in report.devices:
        for key, name in device.items():
            prefix = key.removesuffix("platform_name")
            if prefix != key and name == platform and device.get(f"{prefix}index") == index:
                return {key.removeprefix(prefix): value for key, value in device.items() if key.startswith(prefix)}
    return {}


def version(packed: str) -> str:
    number = int(packed, 16)
    return f"{number >> 22}.{number >> 12 & 0x3FF}.{number & 0xFFF}"


def agrees(theirs: str, ours: object) -> bool:
    if theirs.startswith("<") and "error" in theirs:
        # clinfo also fails on an empty list, when it asks for zero bytes.
        return ours in (None, [])
    match ours:
        case bool():
            return theirs == ("CL_TRUE" if ours else "CL_FALSE")
        case int():
            return theirs in (str(ours), hex(ours))
        case str() if re.fullmatch(r"0x\w+", theirs) and "." in ours:
            return version(theirs) == ours
        case str() if re.fullmatch(r"0x[0-9a-f]+", ours):
            return int(theirs, 0) == int(ours, 16)
        case str():
            return theirs.removeprefix("PCI-E, ").endswith(ours) if "PCI-E" in theirs else names_match([theirs], [ours])
        case [int(), *_]:
            return theirs.split() == [str(number) for number in ours]
        case [str(first), *_] if ":count=" in first:
            # clinfo prints a queue family's properties in place of its capabilities, so only the counts can be checked.
            families = re.findall(r"([a-z][a-z ]*):(\d+):", theirs)
            return sorted(f"{name}:count={count}" for name, count in families) == [
                str(family).partition(":properties")[0] for family in ours
            ]
        case list() if ":0x" in theirs:
            return {f"{name}:{version(packed)}" for name, packed in re.findall(r" ?(.+?):(0x\w+)", theirs)} == set(ours)
        case list():
            return names_match([name for name in re.split(r"[ |;]+", theirs) if name not in ("", "CL_NONE")], ours)
    return False


def names_match(theirs: list[str], ours: list[str]) -> bool:
    """Whether each of our names is one of theirs, as it is or as a constant without its prefix and suffix."""
    patterns = [rf"{re.escape(name)}|CL_(\w+_)?{re.escape(name.upper())}(_KHR|_EXT|_INTEL|_ARM)?" for name in ours]
    matched = all(any(re.fullmatch(pattern, name) for name in theirs) for pattern in patterns)
    return matched and len(set(theirs)) == len(ours)
