//! The functions of the HSA runtime.

use schema::Answer;
use schema::Reason::{Error, Malformed, Unsupported};

use crate::driver::functions::{Buffer, SafeArgument, functions, output};
use crate::driver::status::{MAX_DEVICES, Statuses};

const SUCCESS: i32 = 0;
const ERROR: i32 = 0x1000;

/// `hsa_cache_info_t` and `hsa_isa_info_t` start alike.
const NAME_LENGTH: u32 = 0;
const NAME: u32 = 1;

/// `hsa_amd_agent_memory_pool_info_t`
pub const ACCESS: u32 = 0;
pub const NUM_LINK_HOPS: u32 = 1;
pub const LINK_INFO: u32 = 2;

/// The 28 of `hsa_amd_memory_pool_link_info_t`, and room for members of a later release.
const LINK_INFO_BYTES: usize = 40;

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

// The info calls take no size, and what they write depends on the attribute. For the unsafe ones, it also
// depends on a length that another attribute gives.
functions! {
    unsafe extern Hsa, STATUSES;
    pub safe fn hsa_init();
    pub safe fn hsa_system_get_info(attribute: u32, value: &mut Buffer);
    pub safe fn hsa_agent_get_info(agent: Agent, attribute: u32, value: &mut Buffer);
    unsafe fn hsa_cache_get_info(cache: Cache, attribute: u32, value: &mut Buffer);
    unsafe fn hsa_isa_get_info_alt(isa: Isa, attribute: u32, value: &mut Buffer);
    pub safe fn hsa_amd_memory_pool_get_info(pool: Pool, attribute: u32, value: &mut Buffer);
    unsafe fn hsa_amd_agent_memory_pool_get_info(agent: Agent, pool: Pool, attribute: u32, value: &mut Buffer);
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

/// Fails unless a `Buffer` holds as many elements as the call counts, and a name's terminator.
fn check_room(element_bytes: usize, count: impl FnOnce(&mut Buffer) -> Answer<()>) -> Answer<()> {
    let answer = output(count)?;
    let (words, _) = answer.bytes().as_chunks();
    let count = u32::from_ne_bytes(words[0]);
    if count as usize >= size_of::<Buffer>() / element_bytes {
        return Err(Malformed.because(format!("a length of {count} is too large")));
    }
    Ok(())
}

impl Hsa<'_> {
    pub fn cache_info(&self, cache: Cache, attribute: u32, value: &mut Buffer) -> Answer<()> {
        if attribute == NAME {
            check_room(1, |length| self.cache_info(cache, NAME_LENGTH, length))?;
        }
        // SAFETY: the name fits, and every other attribute has a small fixed size.
        unsafe { self.hsa_cache_get_info(cache, attribute, value) }
    }

    pub fn isa_info(&self, isa: Isa, attribute: u32, value: &mut Buffer) -> Answer<()> {
        if attribute == NAME {
            check_room(1, |length| self.isa_info(isa, NAME_LENGTH, length))?;
        }
        // SAFETY: the name fits, and every other attribute has a small fixed size.
        unsafe { self.hsa_isa_get_info_alt(isa, attribute, value) }
    }

    pub fn agent_pool_info(
        &self,
        agent: Agent,
        pool: Pool,
        attribute: u32,
        value: &mut Buffer,
    ) -> Answer<()> {
        if attribute == LINK_INFO {
            check_room(LINK_INFO_BYTES, |hops| {
                self.agent_pool_info(agent, pool, NUM_LINK_HOPS, hops)
            })?;
        }
        // SAFETY: a record for each hop fits, and every other attribute is one number.
        unsafe { self.hsa_amd_agent_memory_pool_get_info(agent, pool, attribute, value) }
    }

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_would_overrun_the_buffer_is_not_asked_for() {
        let fits = |element_bytes, count: u32| {
            let answer = |buffer: &mut Buffer| {
                // SAFETY: a buffer is aligned, and larger than the number.
                unsafe { std::ptr::from_mut(buffer).cast::<u32>().write(count) };
                Ok(())
            };
            check_room(element_bytes, answer).is_ok()
        };
        assert!(fits(1, 4095) && fits(LINK_INFO_BYTES, 101));
        assert!(!fits(1, 4096) && !fits(LINK_INFO_BYTES, 102) && !fits(LINK_INFO_BYTES, u32::MAX));
    }
}
