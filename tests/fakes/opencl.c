/* An installable OpenCL driver with `platforms` like platforms, each of `count` devices, which are numbered
 * through all of them. `info:<id>` holds a query's answer in hex, and `size:<id>` a size to claim instead of
 * the true one. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { MAX_PLATFORMS = 4, MAX_DEVICES = 64 };

static cl_icd_dispatch dispatch;
static struct object { cl_icd_dispatch *dispatch; } platforms[MAX_PLATFORMS], devices[MAX_DEVICES];
#define INDEX(handle, objects) ((int)((struct object *)(handle) - (objects)))

static int is_platform(cl_platform_id handle) {
    return INDEX(handle, platforms) >= 0 && INDEX(handle, platforms) < MAX_PLATFORMS;
}

static cl_int answer(int device, cl_uint id, size_t capacity, void *value, size_t *size) {
    fault_in_query(device, "info", id);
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
    return is_platform(self) ? answer(NO_DEVICE, id, capacity, value, size) : CL_INVALID_PLATFORM;
}

static cl_int device_info(cl_device_id self, cl_device_info id, size_t capacity, void *value, size_t *size) {
    int device = INDEX(self, devices);
    ENTER(device);
    return answer(device, id, capacity, value, size);
}

static cl_int device_ids(cl_platform_id self, cl_device_type type, cl_uint capacity, cl_device_id *ids,
                         cl_uint *count) {
    ENTER(NO_DEVICE);
    cl_uint present = number(NO_DEVICE, "count", 1);
    if (!is_platform(self) || type == CL_DEVICE_TYPE_CUSTOM || present == 0) {
        return CL_DEVICE_NOT_FOUND;
    }
    cl_uint first = INDEX(self, platforms) * present;
    for (cl_uint i = 0; i < present && i < capacity && first + i < MAX_DEVICES; i++) {
        devices[first + i].dispatch = &dispatch;
        ids[i] = (cl_device_id)&devices[first + i];
    }
    if (count != NULL) {
        *count = present;
    }
    return CL_SUCCESS;
}

/* It runs no kernel, but its status can tell which device was chosen. */
static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *ids,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *status) {
    (void)properties, (void)count, (void)notify, (void)data;
    *status = fault(INDEX(ids[0], devices), __func__) ?: CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static cl_int platform_ids(cl_uint capacity, cl_platform_id *ids, cl_uint *count) {
    ENTER(NO_DEVICE);
    dispatch.clGetPlatformInfo = platform_info;
    dispatch.clGetDeviceIDs = device_ids;
    dispatch.clGetDeviceInfo = device_info;
    dispatch.clCreateContext = create_context;
    cl_uint present = number(NO_DEVICE, "platforms", 1);
    for (cl_uint i = 0; i < present && i < capacity && i < MAX_PLATFORMS; i++) {
        platforms[i].dispatch = &dispatch;
        ids[i] = (cl_platform_id)&platforms[i];
    }
    if (count != NULL) {
        *count = present;
    }
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clGetPlatformInfo") == 0) {
        return (void *)platform_info;
    }
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void *)platform_ids : NULL;
}
