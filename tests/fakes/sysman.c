/* Stands in for Level Zero's loader, with Sysman alone. A part's handle is its device's number times PARTS
 * plus its own, and its values are under `<name>:<its number>`. With OLD_LOADER there is no `zesInit`. */
#include <level_zero/zes_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { PARTS = 16, MAX_HANDLES = 256 };
static char handles[MAX_HANDLES];
#define DEVICE(handle) ((int)((char *)(handle)-handles) / PARTS)
#define PART(handle) ((int)((char *)(handle)-handles) % PARTS)

#define CHECK(handle, out, type)                                                                             \
    ENTER(DEVICE(handle));                                                                                   \
    if ((out)->stype != ZES_STRUCTURE_TYPE_##type || (out)->pNext != NULL) {                                 \
        return ZE_RESULT_ERROR_INVALID_ARGUMENT;                                                             \
    }

static long long of_part(void *handle, const char *name) {
    return strtoll(lookup(DEVICE(handle), "%s:%d", name, PART(handle)) ?: "0", NULL, 0);
}

static ze_result_t list(char *first, size_t step, uint32_t present, uint32_t *count, void *array) {
    *count = present;
    for (uint32_t i = 0; array != NULL && i < present; i++) {
        ((char **)array)[i] = first + i * step;
    }
    return ZE_RESULT_SUCCESS;
}

#ifdef OLD_LOADER
#define DRIVER_GET zeDriverGet
#define DEVICE_GET zeDeviceGet
ze_result_t zeInit(ze_init_flags_t flags) {
    return flags == 0 && getenv("ZES_ENABLE_SYSMAN") ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}
#else
/* These three are newer than the distribution's header. */
#define DRIVER_GET zesDriverGet
#define DEVICE_GET zesDeviceGet
ze_result_t zesInit(uint32_t flags) { return flags == 0 ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED; }
#endif

ze_result_t DRIVER_GET(uint32_t *count, zes_driver_handle_t *out) { return list(handles, 0, 1, count, out); }

ze_result_t DEVICE_GET(zes_driver_handle_t driver, uint32_t *count, zes_device_handle_t *out) {
    return list((char *)driver, PARTS, number(NO_DEVICE, "count", 1), count, out);
}

#define ENUMERATE(function, type, name)                                                                      \
    ze_result_t function(zes_device_handle_t device, uint32_t *count, __typeof__(type) *out) {               \
        ENTER(DEVICE(device));                                                                               \
        return list((char *)device, 1, number(DEVICE(device), name, 0), count, out);                         \
    }
ENUMERATE(zesDeviceEnumRasErrorSets, zes_ras_handle_t, "error_sets")
ENUMERATE(zesDeviceEnumMemoryModules, zes_mem_handle_t, "modules")
ENUMERATE(zesDeviceEnumFrequencyDomains, zes_freq_handle_t, "domains")
ENUMERATE(zesDeviceEnumFabricPorts, zes_fabric_port_handle_t, "ports")

ze_result_t zesDeviceGetProperties(zes_device_handle_t device, zes_device_properties_t *out) {
    CHECK(device, out, DEVICE_PROPERTIES)
    memset(&out->numSubdevices, 0xff, sizeof *out - offsetof(zes_device_properties_t, numSubdevices));
    out->core.type = ZE_DEVICE_TYPE_GPU;
    out->core.vendorId = 0x8086;
    snprintf(out->core.name, sizeof out->core.name, "Max 1550");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDevicePciGetProperties(zes_device_handle_t device, zes_pci_properties_t *out) {
    CHECK(device, out, PCI_PROPERTIES)
    out->address = (zes_pci_address_t){.bus = number(DEVICE(device), "bus", 0x29 + DEVICE(device))};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesDeviceGetState(zes_device_handle_t device, zes_device_state_t *out) {
    CHECK(device, out, DEVICE_STATE)
    out->reset = number(DEVICE(device), "reset", 0);
    out->repaired = ZES_REPAIR_STATUS_NOT_PERFORMED;
    return ZE_RESULT_SUCCESS;
}

/* Each tile has two sets, the correctable one first. */
ze_result_t zesRasGetProperties(zes_ras_handle_t set, zes_ras_properties_t *out) {
    CHECK(set, out, RAS_PROPERTIES)
    out->type = PART(set) % 2 ? ZES_RAS_ERROR_TYPE_UNCORRECTABLE : ZES_RAS_ERROR_TYPE_CORRECTABLE;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesRasGetState(zes_ras_handle_t set, ze_bool_t clear, zes_ras_state_t *out) {
    CHECK(set, out, RAS_STATE)
    if (clear) {
        abort();
    }
    out->category[ZES_RAS_ERROR_CAT_RESET] = of_part(set, "reset");
    out->category[ZES_RAS_ERROR_CAT_PROGRAMMING_ERRORS] = of_part(set, "programming_errors");
    out->category[ZES_RAS_ERROR_CAT_DRIVER_ERRORS] = of_part(set, "driver_errors");
    out->category[ZES_RAS_ERROR_CAT_COMPUTE_ERRORS] = of_part(set, "compute_errors");
    out->category[ZES_RAS_ERROR_CAT_NON_COMPUTE_ERRORS] = of_part(set, "non_compute_errors");
    out->category[ZES_RAS_ERROR_CAT_CACHE_ERRORS] = of_part(set, "cache_errors");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesMemoryGetState(zes_mem_handle_t module, zes_mem_state_t *out) {
    CHECK(module, out, MEM_STATE)
    out->health = of_part(module, "health");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesFrequencyGetState(zes_freq_handle_t domain, zes_freq_state_t *out) {
    CHECK(domain, out, FREQ_STATE)
    out->throttleReasons = of_part(domain, "throttle");
    return ZE_RESULT_SUCCESS;
}

ze_result_t zesFabricPortGetState(zes_fabric_port_handle_t port, zes_fabric_port_state_t *out) {
    CHECK(port, out, FABRIC_PORT_STATE)
    out->status = of_part(port, "status");
    return ZE_RESULT_SUCCESS;
}
