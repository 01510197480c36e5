/* libnvidia-ml.so.1, answering as an H100 does unless the script names a function. A function that takes a
 * selector is named `function:selector`. With OLD_DRIVER, it lacks the functions of driver 510 and later. */
#include <nvml.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

/* The script's number for MIG slot S of GPU G is (G + 1) * SLICES + S. */
enum { SLICES = 100, MAX_HANDLES = 2000 };
static char handles[MAX_HANDLES];
#define HANDLE(index) ((nvmlDevice_t)&handles[index])
#define INDEX(device) ((int)((char *)(device)-handles))

static long long selected(nvmlDevice_t device, const char *function, int selector, long long fallback) {
    const char *value = lookup(INDEX(device), "%s:%d", function, selector);
    return value ? strtoll(value, NULL, 0) : fallback;
}

#define NTH(position, fallback) selected(device, __func__, (position), (fallback))
#define FUNCTION(function, parameters, body)                                                                 \
    nvmlReturn_t function parameters {                                                                       \
        ENTER(INDEX(device));                                                                                \
        body;                                                                                                \
        return NVML_SUCCESS;                                                                                 \
    }
#define NUMBER(function, type, fallback)                                                                     \
    FUNCTION(function, (nvmlDevice_t device, __typeof__(type) *out),                                         \
             *out = number(INDEX(device), __func__, fallback))
#define SELECTED(function, selector_type, fallback)                                                          \
    FUNCTION(function, (nvmlDevice_t device, selector_type selector, unsigned *out),                         \
             *out = NTH(selector, fallback))
#define PAIR(function, type, one, other)                                                                     \
    FUNCTION(function, (nvmlDevice_t device, __typeof__(type) *first, __typeof__(type) *second),             \
             (*first = NTH(0, one), *second = NTH(1, other)))
#define TEXT(function, fallback)                                                                             \
    FUNCTION(function, (nvmlDevice_t device, char *out, unsigned length),                                    \
             strncpy(out, text(INDEX(device), __func__, fallback), length))
#define VERSIONED(function, type, expected, body)                                                            \
    FUNCTION(function, (nvmlDevice_t device, __typeof__(type) *out),                                         \
             if (out->version != (expected)) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;                    \
             body)
#define SYSTEM(function, parameters, body)                                                                   \
    nvmlReturn_t function parameters {                                                                       \
        ENTER(NO_DEVICE);                                                                                    \
        body;                                                                                                \
        return NVML_SUCCESS;                                                                                 \
    }
#define CLOCKS (selector == NVML_CLOCK_MEM ? 2619 : selector == NVML_CLOCK_VIDEO ? 1545 : 1980)
/* Every version of a function has the script's values under the first one's name. */
#define ROWS(position) selected(device, "nvmlDeviceGetRemappedRows", (position), 0)
#define FABRIC(position) selected(device, "nvmlDeviceGetGpuFabricInfo", (position), 0)
#define FABRIC_STATE (out->state = FABRIC(0), out->status = FABRIC(1))

// clang-format off
SYSTEM(nvmlInit_v2, (void), )
SYSTEM(nvmlSystemGetDriverVersion, (char *out, unsigned length), strncpy(out, text(NO_DEVICE, __func__, "580.178.04"), length))
SYSTEM(nvmlSystemGetNVMLVersion, (char *out, unsigned length), strncpy(out, "13.580.178.04", length))
SYSTEM(nvmlSystemGetCudaDriverVersion, (int *out), *out = 13000)
SYSTEM(nvmlDeviceGetCount_v2, (unsigned *out), *out = number(NO_DEVICE, "count", 1))

TEXT(nvmlDeviceGetName, "NVIDIA H100 80GB HBM3")
TEXT(nvmlDeviceGetUUID, "")
TEXT(nvmlDeviceGetSerial, "1650000000000")
TEXT(nvmlDeviceGetBoardPartNumber, "692-2G520-0202-000")
TEXT(nvmlDeviceGetVbiosVersion, "96.00.99.00.0D")
TEXT(nvmlDeviceGetInforomImageVersion, "G520.0202.00.03")
NUMBER(nvmlDeviceGetBrand, nvmlBrandType_t, NVML_BRAND_NVIDIA)
NUMBER(nvmlDeviceGetArchitecture, nvmlDeviceArchitecture_t, NVML_DEVICE_ARCH_HOPPER)
NUMBER(nvmlDeviceGetMinorNumber, unsigned, INDEX(device))
NUMBER(nvmlDeviceGetBoardId, unsigned, 6)
NUMBER(nvmlDeviceGetMultiGpuBoard, unsigned, 0)
NUMBER(nvmlDeviceGetComputeMode, nvmlComputeMode_t, NVML_COMPUTEMODE_DEFAULT)
NUMBER(nvmlDeviceGetPersistenceMode, nvmlEnableState_t, NVML_FEATURE_ENABLED)
NUMBER(nvmlDeviceGetAccountingMode, nvmlEnableState_t, NVML_FEATURE_DISABLED)
NUMBER(nvmlDeviceGetDisplayActive, nvmlEnableState_t, NVML_FEATURE_DISABLED)
NUMBER(nvmlDeviceGetVirtualizationMode, nvmlGpuVirtualizationMode_t, NVML_GPU_VIRTUALIZATION_MODE_NONE)
NUMBER(nvmlDeviceGetPowerManagementLimit, unsigned, 700000)
NUMBER(nvmlDeviceGetEnforcedPowerLimit, unsigned, 700000)
NUMBER(nvmlDeviceGetPowerManagementDefaultLimit, unsigned, 700000)
NUMBER(nvmlDeviceGetPowerUsage, unsigned, 70140)
NUMBER(nvmlDeviceGetPerformanceState, nvmlPstates_t, NVML_PSTATE_0)
NUMBER(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, 5)
NUMBER(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, 5)
NUMBER(nvmlDeviceGetMaxPcieLinkWidth, unsigned, 16)
NUMBER(nvmlDeviceGetCurrPcieLinkWidth, unsigned, 16)
NUMBER(nvmlDeviceGetPcieReplayCounter, unsigned, 0)
/* The header's macro hides the first version, which `dlsym` still finds. */
#undef nvmlDeviceGetComputeRunningProcesses
FUNCTION(nvmlDeviceGetComputeRunningProcesses, (nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *list),
         *count = number(INDEX(device), "processes", 0); if (*count && !list) return NVML_ERROR_INSUFFICIENT_SIZE)
NUMBER(nvmlDeviceGetMaxMigDeviceCount, unsigned, 0)
NUMBER(nvmlDeviceGetGpuInstanceId, unsigned, INDEX(device) % SLICES)
NUMBER(nvmlDeviceGetComputeInstanceId, unsigned, 0)
NUMBER(nvmlDeviceGetRetiredPagesPendingStatus, nvmlEnableState_t, NVML_FEATURE_DISABLED)
NUMBER(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, nvmlClocksEventReasonGpuIdle)
SELECTED(nvmlDeviceGetMaxClockInfo, nvmlClockType_t, CLOCKS)
SELECTED(nvmlDeviceGetClockInfo, nvmlClockType_t, CLOCKS)
SELECTED(nvmlDeviceGetApplicationsClock, nvmlClockType_t, CLOCKS)
SELECTED(nvmlDeviceGetDefaultApplicationsClock, nvmlClockType_t, CLOCKS)
SELECTED(nvmlDeviceGetMaxCustomerBoostClock, nvmlClockType_t, CLOCKS)
SELECTED(nvmlDeviceGetTemperature, nvmlTemperatureSensors_t, 31)
SELECTED(nvmlDeviceGetTemperatureThreshold, nvmlTemperatureThresholds_t, selector == NVML_TEMPERATURE_THRESHOLD_SHUTDOWN ? 95 : 89)
SELECTED(nvmlDeviceGetNvLinkVersion, unsigned, NVML_NVLINK_VERSION_4_0)
PAIR(nvmlDeviceGetCudaComputeCapability, int, 9, 0)
PAIR(nvmlDeviceGetEccMode, nvmlEnableState_t, NVML_FEATURE_ENABLED, NVML_FEATURE_ENABLED)
PAIR(nvmlDeviceGetMigMode, unsigned, NVML_DEVICE_MIG_DISABLE, NVML_DEVICE_MIG_DISABLE)
PAIR(nvmlDeviceGetPowerManagementLimitConstraints, unsigned, 200000, 700000)

FUNCTION(nvmlDeviceGetInforomVersion, (nvmlDevice_t device, nvmlInforomObject_t object, char *out, unsigned length),
         strncpy(out, object == NVML_INFOROM_OEM ? "2.1" : object == NVML_INFOROM_ECC ? "7.16" : "1.0", length))
FUNCTION(nvmlDeviceGetMemoryInfo, (nvmlDevice_t device, nvmlMemory_t *out),
         *out = ((nvmlMemory_t){.total = 85520809984, .free = 85017493504, .used = NTH(2, 503316480)}))
FUNCTION(nvmlDeviceGetBAR1MemoryInfo, (nvmlDevice_t device, nvmlBAR1Memory_t *out), out->bar1Total = NTH(0, 1LL << 37))
FUNCTION(nvmlDeviceGetTotalEccErrors, (nvmlDevice_t device, nvmlMemoryErrorType_t error, nvmlEccCounterType_t span, unsigned long long *out),
         *out = NTH((error == NVML_MEMORY_ERROR_TYPE_UNCORRECTED) * 2 + (span == NVML_AGGREGATE_ECC), 0))
FUNCTION(nvmlDeviceGetRemappedRows, (nvmlDevice_t device, unsigned *corrRows, unsigned *uncRows, unsigned *isPending, unsigned *failureOccurred),
         (*corrRows = NTH(0, 0), *uncRows = NTH(1, 0), *isPending = NTH(2, 0), *failureOccurred = NTH(3, 0)))
FUNCTION(nvmlDeviceGetRetiredPages, (nvmlDevice_t device, nvmlPageRetirementCause_t cause, unsigned *count, unsigned long long *addresses),
         (void)addresses; unsigned room = *count; *count = NTH(cause, 0); if (*count > room) return NVML_ERROR_INSUFFICIENT_SIZE)
FUNCTION(nvmlDeviceGetCpuAffinity, (nvmlDevice_t device, unsigned size, unsigned long *set), if (size > 1) (set[0] = 0xf0f, set[1] = 1))
FUNCTION(nvmlDeviceGetAttributes_v2, (nvmlDevice_t device, nvmlDeviceAttributes_t *out),
         *out = ((nvmlDeviceAttributes_t){.multiprocessorCount = 16, .gpuInstanceSliceCount = 1, .computeInstanceSliceCount = 1}))
FUNCTION(nvmlDeviceGetNvLinkState, (nvmlDevice_t device, unsigned link, nvmlEnableState_t *out),
         if (link >= 18) return NVML_ERROR_INVALID_ARGUMENT;
         if (link >= number(INDEX(device), "nvlinks", 0)) return NVML_ERROR_NOT_SUPPORTED;
         *out = NTH(link, NVML_FEATURE_ENABLED))
FUNCTION(nvmlDeviceGetNvLinkRemoteDeviceType, (nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *out),
         *out = lookup(INDEX(device), "nvlink_to:%u", link) ? NVML_NVLINK_DEVICE_TYPE_GPU : NVML_NVLINK_DEVICE_TYPE_SWITCH)
FUNCTION(nvmlDeviceGetNvLinkRemotePciInfo_v2, (nvmlDevice_t device, unsigned link, nvmlPciInfo_t *out),
         snprintf(out->busId, sizeof out->busId, "0000%s", lookup(INDEX(device), "nvlink_to:%u", link)))
FUNCTION(nvmlDeviceGetTopologyCommonAncestor, (nvmlDevice_t device, nvmlDevice_t other, nvmlGpuTopologyLevel_t *out),
         *out = INDEX(device) / 4 == INDEX(other) / 4 ? NVML_TOPOLOGY_NODE : NVML_TOPOLOGY_SYSTEM)
FUNCTION(nvmlDeviceGetP2PStatus, (nvmlDevice_t device, nvmlDevice_t other, nvmlGpuP2PCapsIndex_t kind, nvmlGpuP2PStatus_t *out),
         *out = kind == NVML_P2P_CAPS_INDEX_NVLINK && number(INDEX(device), "nvlinks", 0) && number(INDEX(other), "nvlinks", 0)
             ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED)

FUNCTION(nvmlDeviceGetUtilizationRates, (nvmlDevice_t device, nvmlUtilization_t *out), (out->gpu = NTH(0, 0), out->memory = NTH(1, 0)))
/* A product that the guest could run as, and then the one that the script may enable. */
FUNCTION(nvmlDeviceGetGridLicensableFeatures_v4, (nvmlDevice_t device, nvmlGridLicensableFeatures_t *out),
         *out = ((nvmlGridLicensableFeatures_t){NTH(0, 0), 2, {{.productName = "NVIDIA RTX Virtual Workstation"},
             {.productName = "NVIDIA Virtual Compute Server", .featureEnabled = NTH(1, 0), .featureState = NTH(2, 0)}}}))

#ifndef OLD_DRIVER
FUNCTION(nvmlDeviceGetComputeRunningProcesses_v3, (nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *list),
         *count = number(INDEX(device), "processes", 0); if (*count && !list) return NVML_ERROR_INSUFFICIENT_SIZE)
NUMBER(nvmlDeviceGetNumGpuCores, unsigned, 16896)
NUMBER(nvmlDeviceGetMemoryBusWidth, unsigned, 5120)
NUMBER(nvmlDeviceGetModuleId, unsigned, INDEX(device) + 1)
NUMBER(nvmlDeviceGetGpuMaxPcieLinkGeneration, unsigned, 5)
NUMBER(nvmlDeviceGetCurrentClocksEventReasons, unsigned long long, nvmlClocksEventReasonGpuIdle)
PAIR(nvmlDeviceGetGspFirmwareMode, unsigned, 1, 0)
FUNCTION(nvmlDeviceGetGspFirmwareVersion, (nvmlDevice_t device, char *out), snprintf(out, 64, "580.178.04"))
FUNCTION(nvmlDeviceGetGpuFabricInfo, (nvmlDevice_t device, nvmlGpuFabricInfo_t *out), (FABRIC_STATE, out->cliqueId = FABRIC(2)))
FUNCTION(nvmlDeviceGetGpuFabricInfoV, (nvmlDevice_t device, nvmlGpuFabricInfoV_t *out),
         int is_v3 = out->version == nvmlGpuFabricInfo_v3 && !lookup(INDEX(device), "fabric_v2");
         if (!is_v3 && out->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
         (FABRIC_STATE, out->cliqueId = FABRIC(2), out->healthMask = FABRIC(3)); if (is_v3) out->healthSummary = FABRIC(4))
FUNCTION(nvmlDeviceGetGpuFabricInfo_v4, (nvmlDevice_t device, nvmlGpuFabricInfo_v4_t *out),
         (FABRIC_STATE, out->healthMask = FABRIC(3), out->healthSummary = FABRIC(4), out->numCliques = 1);
         out->cliques[0] = ((nvmlGpuFabricClique_v1_t){NVML_GPU_FABRIC_CLIQUE_TYPE_UNICAST_POINTER, FABRIC(2)}))
/* The selector is the field's id. -1 is for a field that the driver lacks. */
FUNCTION(nvmlDeviceGetFieldValues, (nvmlDevice_t device, int count, nvmlFieldValue_t *out),
         long long value = NTH(out->fieldId, out->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION ? NVML_GPU_RECOVERY_ACTION_NONE : -1);
         out->nvmlReturn = count == 1 && value >= 0 ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED; out->value.uiVal = value)
FUNCTION(nvmlDeviceGetRemappedRows_v2, (nvmlDevice_t device, nvmlRemappedRowsInfo_v2_t *out),
         *out = ((nvmlRemappedRowsInfo_v2_t){.corrActiveRemaps = ROWS(0), .uncActiveRemaps = ROWS(1), .bPending = ROWS(2),
             .bFailureOccurred = ROWS(3), .corrInactiveRemaps = ROWS(4), .uncInactiveRemaps = ROWS(5)}))
FUNCTION(nvmlDeviceGetUnrepairableMemoryFlag_v1, (nvmlDevice_t device, nvmlUnrepairableMemoryStatus_v1_t *out), out->bUnrepairableMemory = NTH(0, 0))
VERSIONED(nvmlDeviceGetTemperatureV, nvmlTemperature_t, nvmlTemperature_v1,
          out->temperature = selected(device, "nvmlDeviceGetTemperature", out->sensorType, 31))
VERSIONED(nvmlDeviceGetMarginTemperature, nvmlMarginTemperature_t, nvmlMarginTemperature_v1, out->marginTemperature = NTH(0, 56))
FUNCTION(nvmlDeviceGetRowRemapperHistogram, (nvmlDevice_t device, nvmlRowRemapperHistogramValues_t *out), out->none = NTH(0, 0))
VERSIONED(nvmlDeviceGetPdi, nvmlPdi_t, nvmlPdi_v1, out->value = 0xf000000000000100 + INDEX(device))
VERSIONED(nvmlDeviceGetSramEccErrorStatus, nvmlEccSramErrorStatus_t, nvmlEccSramErrorStatus_v1, out->bThresholdExceeded = NTH(0, 0))
VERSIONED(nvmlDeviceGetRepairStatus, nvmlRepairStatus_t, nvmlRepairStatus_v1,
          (out->bChannelRepairPending = NTH(0, 0), out->bTpcRepairPending = NTH(1, 0)))
VERSIONED(nvmlDeviceGetPlatformInfo, nvmlPlatformInfo_t, nvmlPlatformInfo_v2,
          snprintf((char *)out->chassisSerialNumber, sizeof out->chassisSerialNumber, "%s", text(INDEX(device), "chassis", ""));
          (out->slotNumber = NTH(0, 0), out->trayIndex = NTH(1, 0), out->hostId = NTH(2, 1)))
/* This one writes past its struct, as drivers have done. */
VERSIONED(nvmlDeviceGetMemoryInfo_v2, nvmlMemory_v2_t, nvmlMemory_v2,
          (out->total = NTH(0, 85520809984), out->reserved = NTH(1, 503316480), out->used = NTH(2, 0));
          out->free = out->total - out->reserved - out->used; memset(out + 1, 0xee, 8))
#endif
// clang-format on

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    ENTER((int)index);
    *device = HANDLE(index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned slot, nvmlDevice_t *slice) {
    ENTER(INDEX(device));
    int index = (INDEX(device) + 1) * SLICES + (int)slot;
    *slice = HANDLE(index);
    return lookup(index, "slice") ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    ENTER(INDEX(device));
    snprintf(pci->busId, sizeof pci->busId, "0000%s", text(INDEX(device), "address", "0000:00:00.0"));
    pci->pciDeviceId = 0x233010de;
    pci->pciSubSystemId = 0x16c010de;
    return NVML_SUCCESS;
}
