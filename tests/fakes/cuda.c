/* libcuda.so.1. With OLD_DRIVER, it lacks the functions of CUDA 11.4 and later. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

/* Handles are not ordinals, so a probe that mixes them up fails. */
enum { FIRST_HANDLE = 100 };

CUresult cuInit(unsigned int flags) {
    ENTER(NO_DEVICE);
    return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER(NO_DEVICE);
    *version = (int)number(NO_DEVICE, "version", 13000);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(NO_DEVICE);
    *count = (int)number(NO_DEVICE, "count", 1);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER(ordinal);
    *device = FIRST_HANDLE + ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    strncpy(name, text(device - FIRST_HANDLE, "name", "NVIDIA H100 80GB HBM3"), length);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *address, int length, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    snprintf(address, length, "%s", text(device - FIRST_HANDLE, "address", "0000:00:00.0"));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    *bytes = number(device - FIRST_HANDLE, "memory", 85017493504);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    const char *answer = lookup(device - FIRST_HANDLE, "attribute:%d", attribute);
    if (answer == NULL || *answer == 0) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *value = (int)strtol(answer, NULL, 0);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute, CUdevice from, CUdevice to) {
    ENTER(from - FIRST_HANDLE);
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
        *value = (int)number(to - FIRST_HANDLE, "rank", 0);
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
        *value = (int)number(from - FIRST_HANDLE, "peer_access", 1);
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
        *value = (int)number(from - FIRST_HANDLE, "peer_atomics", 1);
        return CUDA_SUCCESS;
    case CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED:
        *value = (int)number(from - FIRST_HANDLE, "peer_arrays", 1);
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

#ifndef OLD_DRIVER
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    unhex(text(device - FIRST_HANDLE, "uuid", ""), uuid->bytes, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}
#endif

/* The header's macros hide the first versions of these, which `dlsym` still finds. */
#undef cuDeviceTotalMem
#undef cuDeviceGetUuid

CUresult cuDeviceTotalMem(unsigned int *bytes, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    *bytes = 0xffffffff;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    const char *own = text(device - FIRST_HANDLE, "uuid", "");
    unhex(text(device - FIRST_HANDLE, "parent_uuid", own), uuid->bytes, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER(device - FIRST_HANDLE);
    *context = NULL;
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuGetErrorString(CUresult error, const char **description) {
    *description = error == CUDA_SUCCESS ? "no error" : "an error";
    return CUDA_SUCCESS;
}
