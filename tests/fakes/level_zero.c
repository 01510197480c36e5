/* A Level Zero driver for the real loader to load. Each struct is hex under `struct:<its type>`, and a
 * struct with the wrong type is refused. Tile T of device D is the script's device (D + 1) * TILES + T.
 * It has no Sysman: the test links every other table that the loader asks for to `no_table`. */
#include <level_zero/ze_ddi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "script.h"

enum { TILES = 100, MAX_HANDLES = 2000 };
static char handles[MAX_HANDLES], driver;
#define INDEX(device) ((int)((char *)(device)-handles))

static ze_result_t fill(int device, void *structure, size_t size, ze_structure_type_t expected) {
    ze_base_properties_t *base = structure, header = *base;
    const char *hex = lookup(device, "struct:%d", header.stype);
    if (header.stype != expected || hex == NULL) {
        return header.stype != expected ? ZE_RESULT_ERROR_INVALID_ARGUMENT
                                        : ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    }
    unhex(hex, structure, size);
    *base = header;
    for (ze_base_properties_t *next = header.pNext; next != NULL; next = next->pNext) {
        ze_base_properties_t chained = *next;
        unhex(lookup(device, "struct:%d", chained.stype) ?: "", next, SIZE_MAX);
        *next = chained;
    }
    return ZE_RESULT_SUCCESS;
}

#define ONE(function, type, expected)                                                                        \
    static ze_result_t function(ze_device_handle_t device, __typeof__(type) *out) {                          \
        ENTER(INDEX(device));                                                                                \
        return fill(INDEX(device), out, sizeof *out, expected);                                              \
    }
#define MANY(function, type, expected)                                                                       \
    static ze_result_t function(ze_device_handle_t device, uint32_t *count, __typeof__(type) *out) {         \
        *count = out ? *count : number(INDEX(device), #function, 1);                                         \
        ze_result_t status = ZE_RESULT_SUCCESS;                                                              \
        for (uint32_t i = 0; out != NULL && i < *count && status == ZE_RESULT_SUCCESS; i++) {                \
            status = fill(INDEX(device), &out[i], sizeof *out, expected);                                    \
        }                                                                                                    \
        return status;                                                                                       \
    }

ONE(properties, ze_device_properties_t, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES)
ONE(compute, ze_device_compute_properties_t, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES)
ONE(module, ze_device_module_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES)
ONE(memory_access, ze_device_memory_access_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES)
ONE(image, ze_device_image_properties_t, ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES)
ONE(pci, ze_pci_ext_properties_t, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES)
MANY(memories, ze_device_memory_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES)
MANY(caches, ze_device_cache_properties_t, ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES)

static ze_result_t list(int first, uint32_t present, uint32_t *count, ze_device_handle_t *out) {
    *count = present;
    for (uint32_t i = 0; out != NULL && i < present; i++) {
        out[i] = (ze_device_handle_t)&handles[first + i];
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t init(ze_init_flags_t flags) {
    ENTER(NO_DEVICE);
    return flags == 0 ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t drivers(uint32_t *count, ze_driver_handle_t *out) {
    *count = 1;
    if (out != NULL) {
        *out = (ze_driver_handle_t)&driver;
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t api_version(ze_driver_handle_t self, ze_api_version_t *version) {
    *version = ZE_API_VERSION_1_3;
    return (void *)self == &driver ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_INVALID_NULL_HANDLE;
}

static ze_result_t driver_properties(ze_driver_handle_t self __attribute__((unused)),
                                     ze_driver_properties_t *out) {
    return fill(NO_DEVICE, out, sizeof *out, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
}

static ze_result_t extensions(ze_driver_handle_t self __attribute__((unused)), uint32_t *count,
                              ze_driver_extension_properties_t *out) {
    *count = 2;
    if (out != NULL) {
        out[0] = (ze_driver_extension_properties_t){ZE_EU_COUNT_EXT_NAME, 1};
        out[1] = (ze_driver_extension_properties_t){ZE_PCI_PROPERTIES_EXT_NAME, 1};
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t devices(ze_driver_handle_t self __attribute__((unused)), uint32_t *count,
                           ze_device_handle_t *out) {
    return list(0, number(NO_DEVICE, "count", 1), count, out);
}

static ze_result_t tiles(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *out) {
    return list((INDEX(device) + 1) * TILES, number(INDEX(device), "tiles", 0), count, out);
}

static ze_result_t can_access(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t *can) {
    *can = INDEX(device) < INDEX(peer);
    return ZE_RESULT_SUCCESS;
}

ze_result_t no_table(void) { return ZE_RESULT_SUCCESS; }

ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version __attribute__((unused)),
                                     ze_global_dditable_t *table) {
    table->pfnInit = init;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDriverProcAddrTable(ze_api_version_t version __attribute__((unused)),
                                     ze_driver_dditable_t *table) {
    table->pfnGet = drivers;
    table->pfnGetApiVersion = api_version;
    table->pfnGetProperties = driver_properties;
    table->pfnGetExtensionProperties = extensions;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t version __attribute__((unused)),
                                     ze_device_dditable_t *table) {
    table->pfnGet = devices;
    table->pfnGetSubDevices = tiles;
    table->pfnGetProperties = properties;
    table->pfnGetComputeProperties = compute;
    table->pfnGetModuleProperties = module;
    table->pfnGetMemoryProperties = memories;
    table->pfnGetMemoryAccessProperties = memory_access;
    table->pfnGetCacheProperties = caches;
    table->pfnGetImageProperties = image;
    table->pfnPciGetPropertiesExt = pci;
    table->pfnCanAccessPeer = can_access;
    return ZE_RESULT_SUCCESS;
}
