//! The functions of the HSA runtime.

use schema::Answer;
use schema::Reason::{Error, Unsupported};

use crate::driver::functions::{Buffer, SafeArgument, functions, output};
use crate::driver::status::{MAX_DEVICES, Statuses};

const SUCCESS: i32 = 0;
const ERROR: i32 = 0x1000;

const STATUSES: Statuses = Statuses(&[
    (ERROR, "HSA_STATUS_ERROR", Error),
    (0x1001, "HSA_STATUS_ERROR_INVALID_ARGUMENT", Unsupported),
    (0x1004, "HSA_STATUS_ERROR_INVALID_AGENT", Error),
    (0x1008, "HSA_STATUS_ERROR_OUT_OF_RESOURCES", Error),
    (0x100b, "HSA_STATUS_ERROR_NOT_INITIALIZED", Error),
]);

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name(u64);

        // SAFETY: only the runtime makes one.
        unsafe impl SafeArgument for $name {}
    )*};
}
handles!(Agent, Cache, Isa, Pool);

/// The callback of an iteration, whose `void *` is the list that is being filled.
type Visit<H> = extern "C" fn(H, &mut Vec<H>) -> i32;

// SAFETY: the runtime only calls it, with the list that it is given.
unsafe impl<H> SafeArgument for Visit<H> {}
// SAFETY: the runtime only passes it on to the callback.
unsafe impl<H> SafeArgument for &mut Vec<H> {}

// The info calls take no size, and what they write depends on the attribute.
functions! {
    unsafe extern Hsa, STATUSES;
    pub safe fn hsa_init();
    pub safe fn hsa_system_get_info(attribute: u32, value: &mut Buffer);
    pub safe fn hsa_agent_get_info(agent: Agent, attribute: u32, value: &mut Buffer);
    pub safe fn hsa_cache_get_info(cache: Cache, attribute: u32, value: &mut Buffer);
    pub safe fn hsa_isa_get_info_alt(isa: Isa, attribute: u32, value: &mut Buffer);
    pub safe fn hsa_amd_memory_pool_get_info(pool: Pool, attribute: u32, value: &mut Buffer);
    pub safe fn hsa_amd_agent_memory_pool_get_info(agent: Agent, pool: Pool, attribute: u32, value: &mut Buffer);
    safe fn hsa_iterate_agents(visit: Visit<Agent>, list: &mut Vec<Agent>);
    safe fn hsa_agent_iterate_caches(agent: Agent, visit: Visit<Cache>, list: &mut Vec<Cache>);
    safe fn hsa_agent_iterate_isas(agent: Agent, visit: Visit<Isa>, list: &mut Vec<Isa>);
    safe fn hsa_amd_agent_iterate_memory_pools(agent: Agent, visit: Visit<Pool>, list: &mut Vec<Pool>);
}

/// Stops an iteration that would not end.
extern "C" fn append<H>(handle: H, list: &mut Vec<H>) -> i32 {
    list.push(handle);
    if list.len() > MAX_DEVICES as usize {
        ERROR
    } else {
        SUCCESS
    }
}

impl Hsa<'_> {
    pub fn agents(&self) -> Answer<Vec<Agent>> {
        output(|list| self.hsa_iterate_agents(append, list))
    }

    pub fn caches(&self, agent: Agent) -> Answer<Vec<Cache>> {
        output(|list| self.hsa_agent_iterate_caches(agent, append, list))
    }

    pub fn isas(&self, agent: Agent) -> Answer<Vec<Isa>> {
        output(|list| self.hsa_agent_iterate_isas(agent, append, list))
    }

    pub fn pools(&self, agent: Agent) -> Answer<Vec<Pool>> {
        output(|list| self.hsa_amd_agent_iterate_memory_pools(agent, append, list))
    }
}
