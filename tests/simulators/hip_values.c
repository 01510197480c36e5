/* Prints what HIP tells a program that is compiled against its header, as `device name bytes-in-hex`.
 * The tests define the two lists, with every attribute and member that the catalogue has. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>

#ifndef ATTRIBUTES
#define ATTRIBUTES ATTRIBUTE(hipDeviceAttributeWarpSize)
#define MEMBERS MEMBER(warpSize)
#endif

static void print(int device, const char *name, const void *value, size_t size) {
    printf("%d %s ", device, name);
    for (size_t i = 0; i < size; i++) {
        printf("%02x", ((const unsigned char *)value)[i]);
    }
    printf("\n");
}

static void print_attribute(int device, const char *name, hipDeviceAttribute_t attribute) {
    int value = 0;
    if (hipDeviceGetAttribute(&value, attribute, device) == hipSuccess) {
        print(device, name, &value, sizeof value);
    }
}

#define ATTRIBUTE(name) print_attribute(device, #name, name);
#define MEMBER(name) print(device, #name, &properties.name, sizeof properties.name);

int main(void) {
    int count = 0;
    if (hipGetDeviceCount(&count) != hipSuccess) {
        return 1;
    }
    for (int device = 0; device < count; device++) {
        hipDeviceProp_t properties = {0};
        if (hipGetDeviceProperties(&properties, device) != hipSuccess) {
            return 1;
        }
        ATTRIBUTES
        MEMBERS
    }
    return 0;
}
