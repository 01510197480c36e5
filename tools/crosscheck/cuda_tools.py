"""Reads deviceQuery and CuPy's `Device.attributes`, both of which go through the CUDA runtime."""

import ast
import re
from collections.abc import Iterator

from claims import Claim, Report, Values, equal

# The start of a line, and the keys of the numbers on it.
NUMBERS = {
    "CUDA Capability": "compute_capability_major compute_capability_minor",
    "Total amount of global memory": "- total_mem",
    "Memory Bus Width": "global_memory_bus_width",
    "L2 Cache Size": "l2_cache_size",
    "Maximum Texture Dimension": "maximum_texture1d_width maximum_texture2d_width maximum_texture2d_height "
    "maximum_texture3d_width maximum_texture3d_height maximum_texture3d_depth",
    "Maximum Layered 1D": "maximum_texture1d_layered_width maximum_texture1d_layered_layers",
    "Maximum Layered 2D": "maximum_texture2d_layered_width maximum_texture2d_layered_height "
    "maximum_texture2d_layered_layers",
    "Total amount of constant memory": "total_constant_memory",
    "Total amount of shared memory per block": "max_shared_memory_per_block",
    "Total shared memory per multiprocessor": "max_shared_memory_per_multiprocessor",
    "Total number of registers": "max_registers_per_block",
    "Warp size": "warp_size",
    "Maximum number of threads per multiprocessor": "max_threads_per_multiprocessor",
    "Maximum number of threads per block": "max_threads_per_block",
    "Max dimension size of a thread block": "max_block_dim_x max_block_dim_y max_block_dim_z",
    "Max dimension size of a grid": "max_grid_dim_x max_grid_dim_y max_grid_dim_z",
    "Maximum memory pitch": "max_pitch",
    "Texture alignment": "texture_alignment",
    "Concurrent copy and kernel execution": "async_engine_count",
    "Device PCI Domain ID": "pci_domain_id pci_bus_id pci_device_id",
    "(": "multiprocessor_count",
}
MEGAHERTZ = {"GPU Max Clock rate": "clock_rate", "Memory Clock rate": "memory_clock_rate"}
FLAGS = {
    "Concurrent copy and kernel execution": "gpu_overlap",
    "Run time limit on kernels": "kernel_exec_timeout",
    "Integrated GPU": "integrated",
    "Support host page-locked": "can_map_host_memory",
    "Alignment requirement for Surfaces": "surface_alignment",
    "Device has ECC support": "ecc_enabled",
    "Device supports Unified Addressing": "unified_addressing",
    "Device supports Managed Memory": "managed_memory",
    "Device supports Compute Preemption": "compute_preemption_supported",
    "Supports Cooperative Kernel Launch": "cooperative_launch",
    "Supports MultiDevice Co-op": "cooperative_multi_device_launch",
}

# The runtime's names that are not the driver's with the underscores taken out.
CUPY_NAMES = {
    "IsMultiGpuBoard": "multi_gpu_board",
    "HostRegisterReadOnlySupported": "read_only_host_register_supported",
    "MaxTimelineSemaphoreInteropSupported": "timeline_semaphore_interop_supported",
    "MemoryPoolSupportedHandleTypes": "mempool_supported_handle_types",
    "Reserved92": "can_use_stream_mem_ops_v1",
    "Reserved93": "can_use_64_bit_stream_mem_ops_v1",
    "Reserved94": "can_use_stream_wait_value_nor_v1",
}
# The numbers behind our names, from cuda.h.
CODES = {"default": 0, "prohibited": 2, "exclusive_process": 3, "none": 0, "owner": 100, "all_devices": 200}
BITS = {"host": 1, "memops": 2, "posix_file_descriptor": 1, "win32": 2, "win32_kmt": 4, "fabric": 8}


def device_query_claims(text: str, report: Report) -> Iterator[Claim]:
    for index, name, body in re.findall(r'^Device (\d+): "(.*?)"\n(.*?)(?:\n\n|\Z)', text, re.M | re.S):
        ours = report.device("cuda.index", int(index))
        yield equal("cuda.name", name, ours)
        for line in map(str.strip, body.splitlines()):
            yield from line_claims(line, ours)


def line_claims(line: str, ours: Values) -> Iterator[Claim]:
    value = line if line.startswith("(") else re.split(r":\s+|\s{2,}", line)[-1]
    numbers = [int(number) for number in re.findall(r"\d+(?!\d|D)", value)]

    def keys(table: dict[str, str]) -> list[str]:
        return [f"cuda.{key}" for start, keys in table.items() if line.startswith(start) for key in keys.split()]

    for key, number in zip(keys(NUMBERS), numbers, strict=False):
        if key != "cuda.-":
            yield equal(key, number, ours)
    for key in keys(MEGAHERTZ):
        yield Claim(key, value, ours.get(key), abs(numbers[0] * 1000 - ours.get(key, 0)) <= 500)
    for key in keys(FLAGS):
        yield Claim(key, value, ours.get(key), key in ours and value.startswith(("Yes", "Enabled")) == bool(ours[key]))
    if line.startswith("CUDA Driver Version"):
        yield equal("cuda.driver_version", numbers[0] * 1000 + numbers[1] * 10, ours)
    if line.startswith("<"):
        yield equal("cuda.compute_mode", line[2:].split(" (")[0].lower().replace(" ", "_"), ours)


def cupy_claims(text: str, report: Report) -> Iterator[Claim]:
    parsed = ast.literal_eval(text)
    for index, attributes in enumerate(parsed if isinstance(parsed, list) else [parsed]):
        ours = report.device("cuda.index", index)
        by_runtime_name = {
            key[5:].replace("_", "").replace("maximum", "max").replace("alternate", "alt"): key
            for key in ours
            if key.startswith("cuda.")
        }
        for name, theirs in attributes.items():
            key = f"cuda.{CUPY_NAMES[name]}" if name in CUPY_NAMES else by_runtime_name.get(name.lower(), name)
            value = ours.get(key)
            number = sum(BITS[bit] for bit in value) if isinstance(value, list) else CODES.get(str(value), value)
            yield Claim(key, theirs, value, theirs == number)
