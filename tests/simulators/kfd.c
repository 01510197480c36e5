/* Preloaded, this stands in for AMD's kernel driver and libdrm, so that the real ROCr and HIP list the GPUs
 * of the tree under $SIMULATED_ROOT. It answers queries only: no kernel can run.
 *
 * A GPU can be opened if the tree has its render node, which is a line of what libdrm would say of it:
 * `<family> <is an APU> <marketing name>`. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>
#include <limits.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))
#define TOPOLOGY "/sys/devices/virtual/kfd/kfd/topology"

enum { MAX_DESCRIPTORS = 1024, PAGE_BYTES = 4096 };

struct amdgpu_device {
    int descriptor;
    unsigned family;
    bool is_apu;
    char name[64];
};

/* By the descriptor of the render node. */
static struct amdgpu_device devices[MAX_DESCRIPTORS];

static bool starts_with(const char *path, const char *prefix) {
    return strncmp(path, prefix, strlen(prefix)) == 0;
}

static const char *in_tree(const char *path) {
    static __thread char moved[PATH_MAX];
    snprintf(moved, sizeof moved, "%s%s", getenv("SIMULATED_ROOT"), path);
    return moved;
}

/* The runtimes also match KFD's CPU nodes with the machine's processors. */
static const char *redirect(const char *path) {
    bool is_simulated = starts_with(path, TOPOLOGY) || starts_with(path, "/sys/module/amdgpu") ||
                        starts_with(path, "/sys/devices/system/node/node") ||
                        starts_with(path, "/proc/cpuinfo");
    return is_simulated ? in_tree(path) : path;
}

FILE *fopen(const char *path, const char *mode) { return REAL(fopen)(redirect(path), mode); }

FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }

DIR *opendir(const char *path) { return REAL(opendir)(redirect(path)); }

/* The runtimes map GPU memory from the node, so it is a large sparse file. */
static int open_device_node(const char *path) {
    char line[128] = "";
    FILE *description = fopen(in_tree(path), "r");
    if (description == NULL) {
        return -1;
    }
    bool is_render_node = fgets(line, sizeof line, description) != NULL;
    fclose(description);

    int node = memfd_create(path, MFD_CLOEXEC);
    if (node < 0 || node >= MAX_DESCRIPTORS || ftruncate(node, 1LL << 40) != 0) {
        abort();
    }
    if (is_render_node) {
        char *rest = line;
        devices[node].descriptor = node;
        devices[node].family = strtoul(strsep(&rest, " "), NULL, 10);
        devices[node].is_apu = strcmp(strsep(&rest, " "), "true") == 0;
        snprintf(devices[node].name, sizeof devices[node].name, "%s", rest);
    }
    return node;
}

int open(const char *path, int flags, ...) {
    if (starts_with(path, "/dev/kfd") || starts_with(path, "/dev/dri/renderD")) {
        return open_device_node(path);
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return openat(AT_FDCWD, redirect(path), flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* 0 for a CPU, and -1 past the last node. */
static long gpu_id(int node) {
    char path[PATH_MAX], line[32] = "";
    snprintf(path, sizeof path, TOPOLOGY "/nodes/%d/gpu_id", node);
    FILE *file = fopen(path, "r");
    if (file == NULL) {
        return -1;
    }
    long id = fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : 0;
    fclose(file);
    return id;
}

static void list_apertures(struct kfd_ioctl_get_process_apertures_new_args *list) {
    struct kfd_process_device_apertures *gpus = (void *)list->kfd_process_device_apertures_ptr;
    unsigned count = 0;
    for (int node = 0; gpu_id(node) >= 0 && count < list->num_of_nodes; node++) {
        if (gpu_id(node) > 0) {
            gpus[count++] = (struct kfd_process_device_apertures){
                .lds_base = 1ULL << 48,
                .lds_limit = (1ULL << 48) + UINT32_MAX,
                .scratch_base = 2ULL << 48,
                .scratch_limit = (2ULL << 48) + UINT32_MAX,
                .gpuvm_base = 1ULL << 24,
                .gpuvm_limit = (1ULL << 47) - 1,
                .gpu_id = gpu_id(node),
            };
        }
    }
    list->num_of_nodes = count;
}

static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *allocation) {
    static uint64_t next_offset = 1 << 20;
    allocation->mmap_offset = __atomic_fetch_add(&next_offset, allocation->size, __ATOMIC_RELAXED);
    allocation->handle = allocation->mmap_offset;
}

static void create_event(struct kfd_ioctl_create_event_args *event) {
    static unsigned next_id = 1;
    event->event_id = __atomic_fetch_add(&next_id, 1, __ATOMIC_RELAXED);
    event->event_slot_index = event->event_id;
    event->event_page_offset = PAGE_BYTES;
}

static void read_clocks(struct kfd_ioctl_get_clock_counters_args *clocks) {
    clocks->gpu_clock_counter = clocks->cpu_clock_counter = clocks->system_clock_counter = clock();
    clocks->system_clock_freq = CLOCKS_PER_SEC;
}

/* Requests are told by their number alone, since their structs have grown. Any other one succeeds. */
static void answer(unsigned number, void *argument) {
    struct kfd_ioctl_map_memory_to_gpu_args *mapping = argument;
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)argument = (struct kfd_ioctl_get_version_args){1, 11};
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        list_apertures(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        allocate(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
        mapping->n_success = mapping->n_devices;
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        create_event(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        usleep(2000);
        ((struct kfd_ioctl_wait_events_args *)argument)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
        break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        read_clocks(argument);
        break;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
        ((struct kfd_ioctl_set_xnack_mode_args *)argument)->xnack_enabled = 0;
        break;
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
        ((struct kfd_ioctl_get_available_memory_args *)argument)->available = 4ULL << 30;
        break;
    }
}

int ioctl(int node, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE) {
        return REAL(ioctl)(node, request, argument);
    }
    answer(_IOC_NR(request), argument);
    return 0;
}

int amdgpu_device_initialize(int node, uint32_t *major, uint32_t *minor, amdgpu_device_handle *device) {
    *major = 3;
    *minor = 54;
    *device = &devices[node];
    return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle device) {
    (void)device;
    return 0;
}

int amdgpu_device_get_fd(amdgpu_device_handle device) { return device->descriptor; }

const char *amdgpu_get_marketing_name(amdgpu_device_handle device) { return device->name; }

int amdgpu_query_gpu_info(amdgpu_device_handle device, struct amdgpu_gpu_info *info) {
    *info = (struct amdgpu_gpu_info){
        .family_id = device->family,
        .ids_flags = device->is_apu ? AMDGPU_IDS_FLAGS_FUSION : 0,
        .gpu_counter_freq = 25000,
    };
    return 0;
}

int amdgpu_query_info(amdgpu_device_handle device, unsigned id, unsigned size, void *value) {
    (void)device;
    (void)id;
    memset(value, 0, size);
    return 0;
}
