/* libamdhip64. The script holds the attributes by id and each struct whole, both laid out from the headers of
 * the release that is played. With R0600, the library has the struct of HIP 6 as well as the old one. */
#include <hip/hip_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

hipError_t hipRuntimeGetVersion(int *version) {
    ENTER(NO_DEVICE);
    *version = (int)number(NO_DEVICE, "version", HIP_VERSION);
    return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
    ENTER(NO_DEVICE);
    *count = (int)number(NO_DEVICE, "count", 1);
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *address, int length, int device) {
    ENTER(device);
    snprintf(address, length, "%s", text(device, "address", "0000:00:00.0"));
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device) {
    ENTER(device);
    unhex(text(device, "r0000", ""), properties, sizeof *properties);
    return hipSuccess;
}

#ifdef R0600
hipError_t hipGetDevicePropertiesR0600(void *properties, int device) {
    ENTER(device);
    unhex(text(device, "r0600", ""), properties, SIZE_MAX);
    return hipSuccess;
}
#endif

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device) {
    ENTER(device);
    fault_in_query(device, "attribute", attribute);
    const char *answer = lookup(device, "attribute:%d", attribute);
    if (answer == NULL) {
        return hipErrorInvalidValue;
    }
    if (strcmp(answer, "pointer") == 0) {
        memset(value, 0xee, sizeof(void *));
    } else {
        *value = (int)strtol(answer, NULL, 0);
    }
    return hipSuccess;
}

hipError_t hipDeviceGetP2PAttribute(int *value, hipDeviceP2PAttr attribute, int from, int to) {
    ENTER(from);
    int can = attribute == hipDevP2PAttrAccessSupported || attribute == hipDevP2PAttrNativeAtomicSupported;
    *value = attribute == hipDevP2PAttrPerformanceRank ? 10 + to : can;
    return hipSuccess;
}

hipError_t hipExtGetLinkTypeAndHopCount(int from, int to, uint32_t *kind, uint32_t *hops) {
    ENTER(from);
    *kind = number(to, "link_type", 0);
    *hops = 1;
    return hipSuccess;
}
