/* libhsa-runtime64.so.1. An answer is hex under `system:<id>`, `agent:<id>` or `<object>:<number>:<id>`, and
 * exactly those bytes are written. A handle is 100 times its agent's number plus its own. */
#include <hsa/hsa_ext_amd.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "script.h"

enum { PER_AGENT = 100 };
#define AGENT(object) ((int)((object).handle / PER_AGENT))

static hsa_status_t answer(const char *hex, void *value) {
    if (hex == NULL) {
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
    unhex(hex, value, SIZE_MAX);
    return HSA_STATUS_SUCCESS;
}

/* Attribute 0 of a cache or an instruction set is the length of attribute 1, its name. */
static hsa_status_t object_info(const char *kind, uint64_t handle, int attribute, void *value) {
    int agent = (int)(handle / PER_AGENT);
    int object = (int)(handle % PER_AGENT);
    const char *name = lookup(agent, "%s:%d:1", kind, object);
    if (attribute == 0 && name != NULL && strcmp(kind, "pool") != 0) {
        *(uint32_t *)value = (uint32_t)(strlen(name) / 2);
        return HSA_STATUS_SUCCESS;
    }
    return answer(lookup(agent, "%s:%d:%d", kind, object, attribute), value);
}

#define OBJECT(name, type, iterate, get_info, attribute_type)                                                \
    hsa_status_t iterate(hsa_agent_t agent, hsa_status_t (*visit)(type, void *), void *data) {               \
        ENTER(AGENT(agent));                                                                                 \
        for (int i = 0; i < number(AGENT(agent), name "s", 0); i++) {                                        \
            visit((type){agent.handle + i}, data);                                                           \
        }                                                                                                    \
        return HSA_STATUS_SUCCESS;                                                                           \
    }                                                                                                        \
    hsa_status_t get_info(type object, attribute_type attribute, void *value) {                              \
        ENTER(AGENT(object));                                                                                \
        return object_info(name, object.handle, attribute, value);                                           \
    }

OBJECT("pool", hsa_amd_memory_pool_t, hsa_amd_agent_iterate_memory_pools, hsa_amd_memory_pool_get_info,
       hsa_amd_memory_pool_info_t)
OBJECT("cache", hsa_cache_t, hsa_agent_iterate_caches, hsa_cache_get_info, hsa_cache_info_t)
OBJECT("isa", hsa_isa_t, hsa_agent_iterate_isas, hsa_isa_get_info_alt, hsa_isa_info_t)

hsa_status_t hsa_init(void) {
    ENTER(NO_DEVICE);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
    return answer(lookup(NO_DEVICE, "system:%d", attribute), value);
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*visit)(hsa_agent_t, void *), void *data) {
    ENTER(NO_DEVICE);
    hsa_status_t status = HSA_STATUS_SUCCESS;
    for (long long i = 0; status == HSA_STATUS_SUCCESS && i < number(NO_DEVICE, "count", 0); i++) {
        status = visit((hsa_agent_t){i * PER_AGENT}, data);
    }
    return status;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
    ENTER(AGENT(agent));
    return answer(lookup(AGENT(agent), "agent:%d", attribute), value);
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t pool,
                                                hsa_amd_agent_memory_pool_info_t attribute, void *value) {
    ENTER(AGENT(agent));
    int barred = lookup(AGENT(agent), "barred_from:%d", AGENT(pool)) != NULL;
    if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS) {
        *(hsa_amd_memory_pool_access_t *)value = barred ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                                        : HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
    } else if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS) {
        *(uint32_t *)value = !barred;
    } else {
        *(hsa_amd_memory_pool_link_info_t *)value =
            (hsa_amd_memory_pool_link_info_t){.max_bandwidth = 64000,
                                              .atomic_support_64bit = true,
                                              .link_type = HSA_AMD_LINK_INFO_TYPE_XGMI,
                                              .numa_distance = 15};
    }
    return HSA_STATUS_SUCCESS;
}
