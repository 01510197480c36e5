"""Reads `nvidia-smi -q -x`. Readings that move between two calls are left out."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from claims import Claim, Report

TRUE_WORDS = ("Enabled", "Yes", "True", "Degraded", "Licensed")
FALSE_WORDS = ("Disabled", "No", "False", "Full", "Unlicensed")

PATHS = {
    "product_name": "name",
    "product_brand": "brand",
    "product_architecture": "architecture",
    "display_active": "display_active",
    "persistence_mode": "persistence_mode",
    "addressing_mode": "addressing_mode",
    "mig_mode/current_mig": "mig_mode.current",
    "mig_mode/pending_mig": "mig_mode.pending",
    "accounting_mode": "accounting_mode",
    "serial": "serial",
    "uuid": "uuid",
    "pdi": "pdi",
    "minor_number": "minor_number",
    "vbios_version": "vbios_version",
    "multigpu_board": "multi_gpu_board",
    "board_id": "board_id",
    "board_part_number": "board_part_number",
    "platformInfo/chassis_serial_number": "platform_info.chassis_serial_number",
    "platformInfo/slot_number": "platform_info.slot_number",
    "platformInfo/tray_index": "platform_info.tray_index",
    "platformInfo/host_id": "platform_info.host_id",
    "platformInfo/module_id": "module_id",
    "inforom_version/img_version": "inforom_image_version",
    "inforom_version/oem_object": "inforom_version.oem",
    "inforom_version/ecc_object": "inforom_version.ecc",
    "inforom_version/pwr_object": "inforom_version.power",
    "gpu_operation_mode/current_gom": "gpu_operation_mode.current",
    "c2c_mode": "c2c_mode_info.is_c2c_enabled",
    "gpu_virtualization_mode/virtualization_mode": "virtualization_mode",
    "gpu_recovery_action": "gpu_recovery_action",
    "gsp_firmware_version": "gsp_firmware_version",
    "pci/pci_bus_id": "pci_info.bus_id",
    "pci/pci_device_id": "pci_info.pci_device_id",
    "pci/pci_sub_system_id": "pci_info.pci_sub_system_id",
    ".//max_link_gen": "max_pcie_link_generation",
    ".//max_device_link_gen": "gpu_max_pcie_link_generation",
    ".//max_link_width": "max_pcie_link_width",
    ".//current_link_width": "curr_pcie_link_width",
    "fb_memory_usage/total": "memory_info.total",
    "fb_memory_usage/reserved": "memory_info.reserved",
    "bar1_memory_usage/total": "bar1_memory_info.bar1_total",
    "compute_mode": "compute_mode",
    "dram_encryption_mode/current_dram_encryption": "dram_encryption_mode.current",
    "ecc_mode/current_ecc": "ecc_mode.current",
    "ecc_mode/pending_ecc": "ecc_mode.pending",
    "ecc_errors/aggregate/sram_threshold_exceeded": "sram_ecc_error_status.threshold_exceeded",
    "ecc_errors/channel_repair_pending": "repair_status.channel_repair_pending",
    "ecc_errors/tpc_repair_pending": "repair_status.tpc_repair_pending",
    ".//multiple_single_bit_retirement/retired_count": "retired_pages.multiple_single_bit_ecc_errors",
    ".//double_bit_retirement/retired_count": "retired_pages.double_bit_ecc_error",
    "retired_pages/pending_retirement": "retired_pages_pending_status",
    "remapped_rows/remapped_row_corr": "remapped_rows.corr_rows",
    "remapped_rows/remapped_row_unc": "remapped_rows.unc_rows",
    "remapped_rows/remapped_row_pending": "remapped_rows.is_pending",
    "remapped_rows/remapped_row_failure": "remapped_rows.failure_occurred",
    "temperature/gpu_temp_max_threshold": "temperature_threshold.shutdown",
    "temperature/gpu_temp_slow_threshold": "temperature_threshold.slowdown",
    "temperature/gpu_temp_slow_tlimit_threshold": "slowdown_margin_temperature",
    "module_power_readings/current_power_limit": "module_power.current_limit",
    "module_power_readings/default_power_limit": "module_power.default_limit",
    "pci/replay_rollover_counter": "pcie_replay_rollover_counter",
    ".//row_remapper_histogram_none": "row_remapper_histogram.none",
    "gpu_power_readings/current_power_limit": "enforced_power_limit",
    "gpu_power_readings/requested_power_limit": "power_management_limit",
    "gpu_power_readings/default_power_limit": "power_management_default_limit",
    "gpu_power_readings/min_power_limit": "power_management_limit_constraints.min_limit",
    "gpu_power_readings/max_power_limit": "power_management_limit_constraints.max_limit",
    "applications_clocks/graphics_clock": "applications_clock.graphics",
    "applications_clocks/mem_clock": "applications_clock.mem",
    "default_applications_clocks/graphics_clock": "default_applications_clock.graphics",
    "default_applications_clocks/mem_clock": "default_applications_clock.mem",
    "max_clocks/graphics_clock": "max_clock_info.graphics",
    "max_clocks/sm_clock": "max_clock_info.sm",
    "max_clocks/mem_clock": "max_clock_info.mem",
    "max_clocks/video_clock": "max_clock_info.video",
    "max_customer_boost_clocks/graphics_clock": "max_customer_boost_clock.graphics",
    "fabric/state": "gpu_fabric_info.state",
    "fabric/status": "gpu_fabric_info.status",
    "fabric/health/summary": "gpu_fabric_info.health_summary",
    "fabric/health/bandwidth": "gpu_fabric_info.health_mask.degraded_bw",
    "fabric/health/route_recovery_in_progress": "gpu_fabric_info.health_mask.route_recovery",
    "fabric/health/route_unhealthy": "gpu_fabric_info.health_mask.route_unhealthy",
    "fabric/health/access_timeout_recovery": "gpu_fabric_info.health_mask.access_timeout_recovery",
    "fabric/health/incorrect_configuration": "gpu_fabric_info.health_mask.incorrect_configuration",
    "fabric/health/partition_assigned": "gpu_fabric_info.health_mask.partition_assigned",
    "ecc_errors/unrepairable_memory": "unrepairable_memory",
    "remapped_rows/remapped_row_corr_inactive": "remapped_rows.corr_inactive_rows",
    "remapped_rows/remapped_row_unc_inactive": "remapped_rows.unc_inactive_rows",
    "gpu_reset_status/reset_required": "reset_status.reset_required",
    "gpu_reset_status/drain_and_reset_recommended": "reset_status.drain_and_reset_recommended",
    ".//licensed_product_name": "grid_license.product_name",
    ".//license_status": "grid_license.is_licensed",
}


def claims(text: str, report: Report) -> Iterator[Claim]:
    log = ElementTree.fromstring(text)
    for gpu in log.iter("gpu"):
        ours = report.device("nvml.pci_info.bus_id", gpu.get("id"))
        found = {key: gpu.findtext(path) for path, key in PATHS.items()}
        # Without a chassis, the positions in it are made up.
        if not found["platform_info.chassis_serial_number"]:
            found = {key: text for key, text in found.items() if not key.startswith("platform_info.")}
        found["driver_version"] = log.findtext("driver_version")
        found["device_count"] = log.findtext("attached_gpus")
        found["cuda_driver_version"] = str(cuda_version(log.findtext("cuda_version", "0.0")))
        found["supported_memory_clocks"] = " ".join(
            clock.findtext("value", "").split()[0] for clock in gpu.iter("supported_mem_clock")
        )
        for span in ("volatile", "aggregate"):
            for errors, word in (("corrected", "_correctable"), ("uncorrected", "_uncorrectable")):
                counts = [count.text or "" for count in gpu.findall(f"ecc_errors/{span}/*") if word in count.tag]
                if counts and all(count.isdigit() for count in counts):
                    found[f"total_ecc_errors.{errors}.{span}"] = str(sum(map(int, counts)))
        for name, theirs in found.items():
            if theirs:
                key = f"nvml.{name}"
                yield Claim(key, theirs, ours.get(key), agrees(theirs, ours.get(key)))


def cuda_version(text: str) -> int:
    major, minor = re.findall(r"\d+", text)[:2]
    return int(major) * 1000 + int(minor) * 10


def agrees(theirs: str, ours: object) -> bool:
    number, _, unit = theirs.partition(" ")
    if theirs == "N/A" or "deprecated" in theirs:
        return ours in (None, "not_supported") or "deprecated" in theirs
    match ours:
        case bool():
            return number in (TRUE_WORDS if ours else FALSE_WORDS)
        case int() if theirs == "Success":
            return ours == 0
        case int() if unit == "MiB":
            return abs(int(number) * 2**20 - ours) < 2**20
        case int():
            return float(number.removesuffix("x")) * (1000 if unit == "W" else 1) == ours
        case str() if ours.startswith("0x"):
            return int(theirs, 16) == int(ours, 16)
        case str():
            return theirs == ours or re.sub(r"[-_ ]|Lovelace", "", theirs).lower() == ours.replace("_", "")
        case list():
            return theirs.split() == [str(item) for item in ours]
    return False
