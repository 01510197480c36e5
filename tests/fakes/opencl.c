/* An installable OpenCL driver with one platform. `info:<id>` holds a query's answer in hex, and
 * `size:<id>` a size to claim instead of the true one. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { MAX_DEVICES = 64 };

static cl_icd_dispatch dispatch;
static struct object { cl_icd_dispatch *dispatch; } platform = {&dispatch}, devices[MAX_DEVICES];

static cl_int answer(int device, cl_uint id, size_t capacity, void *value, size_t *size) {
    const char *hex = lookup(device, "info:%u", id);
    const char *claimed = lookup(device, "size:%u", id);
    if (hex == NULL || (value != NULL && claimed == NULL && capacity < unhex(hex, NULL, 0))) {
        return CL_INVALID_VALUE;
    }
    size_t length = unhex(hex, value, claimed ? strlen(hex) : capacity);
    if (size != NULL) {
        *size = claimed ? strtoull(claimed, NULL, 0) : length;
    }
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id self, cl_platform_info id, size_t capacity, void *value,
                            size_t *size) {
    ENTER(NO_DEVICE);
    return (void *)self == &platform ? answer(NO_DEVICE, id, capacity, value, size) : CL_INVALID_PLATFORM;
}

static cl_int device_info(cl_device_id self, cl_device_info id, size_t capacity, void *value, size_t *size) {
    int device = (int)((struct object *)self - devices);
    ENTER(device);
    return answer(device, id, capacity, value, size);
}

static cl_int device_ids(cl_platform_id self, cl_device_type type, cl_uint capacity, cl_device_id *ids,
                         cl_uint *count) {
    ENTER(NO_DEVICE);
    cl_uint present = number(NO_DEVICE, "count", 1);
    if ((void *)self != &platform || type == CL_DEVICE_TYPE_CUSTOM || present == 0) {
        return CL_DEVICE_NOT_FOUND;
    }
    for (cl_uint i = 0; i < present && i < capacity && i < MAX_DEVICES; i++) {
        devices[i].dispatch = &dispatch;
        ids[i] = (cl_device_id)&devices[i];
    }
    if (count != NULL) {
        *count = present;
    }
    return CL_SUCCESS;
}

static cl_int platform_ids(cl_uint capacity, cl_platform_id *ids, cl_uint *count) {
    ENTER(NO_DEVICE);
    dispatch.clGetPlatformInfo = platform_info;
    dispatch.clGetDeviceIDs = device_ids;
    dispatch.clGetDeviceInfo = device_info;
    if (capacity > 0) {
        ids[0] = (cl_platform_id)&platform;
    }
    if (count != NULL) {
        *count = 1;
    }
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)platform_ids : NULL;
}
