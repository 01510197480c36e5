//! AMD's HSA runtime: agents with their memory pools, caches and instruction sets, and who can reach whose memory.

use std::ffi::c_void;

use itertools::Itertools;
use schema::Reason::{Error, Unsupported};
use schema::catalogue::{self, Property};
use schema::{Answer, Value};

use super::Probe;
use super::support::library;
use super::support::wire::{self, Buffer};
use super::support::{Codes, MAX_DEVICES, device_nodes, functions, out};
use crate::collect::{Failure, Session};

pub const PROBE: Probe = Probe {
    name: "hsa",
    targets: |_| library::require(&["libhsa-runtime64.so.1"], &library::rocm_folders()),
    run,
};

const CODES: Codes = Codes(&[
    (0x1000, "HSA_STATUS_ERROR", Error),
    (0x1001, "HSA_STATUS_ERROR_INVALID_ARGUMENT", Unsupported),
    (0x1004, "HSA_STATUS_ERROR_INVALID_AGENT", Error),
    (0x1008, "HSA_STATUS_ERROR_OUT_OF_RESOURCES", Error),
    (0x100b, "HSA_STATUS_ERROR_NOT_INITIALIZED", Error),
]);

/// `hsa_amd_agent_memory_pool_info_t`
const ACCESS: u32 = 0;
const NUM_LINK_HOPS: u32 = 1;
const LINK_INFO: u32 = 2;

/// Members of `hsa_amd_memory_pool_link_info_t`, with their wires and offsets.
const LINK_MEMBERS: [(&str, &str, usize); 5] = [
    ("link_info.max_bandwidth", "u32", 12),
    ("link_info.atomic_support_64bit", "u8", 17),
    ("link_info.coherent_support", "u8", 18),
    ("link_info.link_type", "u32", 20),
    ("link_info.numa_distance", "u32", 24),
];

/// An agent, a pool, a cache or an instruction set: each is a struct of one 64-bit handle.
#[derive(Clone, Copy)]
#[repr(C)]
struct Handle(u64);

type Visit = extern "C" fn(Handle, *mut c_void) -> i32;

// The info calls take no size, and what they write depends on the attribute.
functions! { Hsa, CODES;
    hsa_init();
    hsa_system_get_info(attribute: u32, value: &mut Buffer);
    hsa_iterate_agents(visit: Visit, data: &mut Vec<Handle>);
    hsa_agent_get_info(agent: Handle, attribute: u32, value: &mut Buffer);
    hsa_agent_iterate_caches(agent: Handle, visit: Visit, data: &mut Vec<Handle>);
    hsa_cache_get_info(cache: Handle, attribute: u32, value: &mut Buffer);
    hsa_agent_iterate_isas(agent: Handle, visit: Visit, data: &mut Vec<Handle>);
    hsa_isa_get_info_alt(isa: Handle, attribute: u32, value: &mut Buffer);
    hsa_amd_agent_iterate_memory_pools(agent: Handle, visit: Visit, data: &mut Vec<Handle>);
    hsa_amd_memory_pool_get_info(pool: Handle, attribute: u32, value: &mut Buffer);
    hsa_amd_agent_memory_pool_get_info(agent: Handle, pool: Handle, attribute: u32, value: &mut Buffer);
}

extern "C" fn gather(handle: Handle, data: *mut c_void) -> i32 {
    const STATUS_ERROR: i32 = 0x1000;
    // SAFETY: every iteration is started with a vector that outlives it.
    let handles = unsafe { &mut *data.cast::<Vec<Handle>>() };
    handles.push(handle);
    if handles.len() > MAX_DEVICES as usize {
        STATUS_ERROR
    } else {
        0
    }
}

fn run(session: &Session) -> Result<(), Failure> {
    let hsa = library::start(session, |library, _| Ok(Hsa { session, library }))?;
    if let Err(why) = hsa.hsa_init() {
        device_nodes::record(session, device_nodes::AMD);
        // The runtime gives one code for every way in which the driver's node can fail to open.
        return Err(match session.sysroot().join("dev/kfd").exists() {
            true => why.into(),
            false => Failure::no_devices(format!("there is no /dev/kfd, and {}", why.detail)),
        });
    }
    hsa.describe("system.", "", |id, value| {
        hsa.hsa_system_get_info(id, value)
    });

    let agents = out(|agents| hsa.hsa_iterate_agents(gather, agents))?;
    let kind = |agent: &Handle| {
        read("device", |id, value| {
            hsa.hsa_agent_get_info(*agent, id, value)
        })
        .ok()
    };
    let kinds = agents.iter().map(kind).collect_vec();
    let cpu = kinds
        .iter()
        .position(|kind| *kind == Some("cpu".into()))
        .map(|position| agents[position]);
    let mut gpus = Vec::new();
    for (position, agent) in agents.iter().enumerate() {
        if session.turn_to_device(position as u32) {
            session.set(
                "index",
                kinds[..position]
                    .iter()
                    .filter(|kind| **kind == kinds[position])
                    .count(),
            );
            hsa.describe("", "", |id, value| {
                hsa.hsa_agent_get_info(*agent, id, value)
            });
            let is_gpu = kinds[position] == Some("gpu".into());
            let memory = hsa.pools(*agent, cpu.filter(|_| is_gpu));
            hsa.caches_and_isas(*agent);
            gpus.extend(is_gpu.then_some((position as u32, (*agent, memory))));
        }
    }
    session.each_link(&gpus, |(agent, _), (_, memory)| {
        memory.iter().for_each(|pool| hsa.link(*agent, *pool))
    });
    Ok(())
}

fn fetch(property: &Property, query: impl FnOnce(u32, &mut Buffer) -> Answer<()>) -> Answer {
    let (id, wire) = property
        .id()
        .zip(property.column("wire"))
        .expect("an HSA query has an id and a wire");
    wire::member(wire, &out(|value| query(id, value))?.0, 0)
}

/// One attribute by its catalogue name, decoded.
fn read(name: &str, query: impl FnOnce(u32, &mut Buffer) -> Answer<()>) -> Answer {
    let property = catalogue::find(&format!("hsa.{name}")).expect("a catalogue row");
    Ok(property.decode(fetch(property, query)?))
}

impl Hsa<'_> {
    /// Records every attribute of one object: those whose names are `prefix` and one more word.
    fn describe(&self, prefix: &str, role: &str, query: impl Fn(u32, &mut Buffer) -> Answer<()>) {
        let is_own = |property: &&Property| {
            property
                .name()
                .strip_prefix(prefix)
                .is_some_and(|rest| !rest.contains('.'))
        };
        for property in catalogue::of_source("hsa")
            .filter(|property| property.id().is_some())
            .filter(is_own)
        {
            self.session.ask(&property.name().replace('*', role), || {
                fetch(property, &query)
            });
        }
    }

    /// Records the pools, and returns the one that is the agent's own memory.
    fn pools(&self, agent: Handle, cpu: Option<Handle>) -> Option<Handle> {
        let pools = out(|pools| self.hsa_amd_agent_iterate_memory_pools(agent, gather, pools))
            .unwrap_or_default();
        let roles = distinct(pools.iter().map(|pool| self.pool_role(*pool)));
        for (pool, role) in pools.iter().zip(&roles) {
            self.describe("pool.*.", role, |id, value| {
                self.hsa_amd_memory_pool_get_info(*pool, id, value)
            });
            if let Some(cpu) = cpu.filter(|_| role.starts_with("global")) {
                self.session.ask(&format!("pool.{role}.cpu_access"), || {
                    self.between(cpu, *pool, ACCESS)
                });
            }
        }
        roles
            .iter()
            .position(|role| role == "global_coarse")
            .map(|position| pools[position])
    }

    fn pool_role(&self, pool: Handle) -> String {
        let read = |name| {
            read(name, |id, value| {
                self.hsa_amd_memory_pool_get_info(pool, id, value)
            })
        };
        let segment =
            read("pool.*.segment").map_or("unknown".into(), |segment| segment.to_string());
        let flags = (segment == "global")
            .then(|| read("pool.*.global_flags").ok())
            .flatten();
        catalogue::hsa_pool_role(&segment, flags.as_ref())
    }

    fn caches_and_isas(&self, agent: Handle) {
        /// `HSA_CACHE_INFO_LEVEL`
        const LEVEL: u32 = 2;
        let caches =
            out(|caches| self.hsa_agent_iterate_caches(agent, gather, caches)).unwrap_or_default();
        let levels = caches.iter().filter_map(|cache| {
            Some((
                out(|value| self.hsa_cache_get_info(*cache, LEVEL, value))
                    .ok()?
                    .0[0],
                cache,
            ))
        });
        for (level, cache) in levels.unique_by(|(level, _)| *level) {
            self.describe("cache.*.", &format!("l{level}"), |id, value| {
                self.hsa_cache_get_info(*cache, id, value)
            });
        }

        let isas = out(|isas| self.hsa_agent_iterate_isas(agent, gather, isas)).unwrap_or_default();
        let role = |isa: &Handle| {
            let name = read("isa.*.name", |id, value| {
                self.hsa_isa_get_info_alt(*isa, id, value)
            });
            catalogue::hsa_isa_role(name.as_ref().ok().and_then(Value::as_text).unwrap_or(""))
                .to_string()
        };
        for (isa, role) in isas.iter().zip(distinct(isas.iter().map(role))) {
            self.describe("isa.*.", &role, |id, value| {
                self.hsa_isa_get_info_alt(*isa, id, value)
            });
        }
    }

    fn between(&self, agent: Handle, pool: Handle, attribute: u32) -> Answer {
        wire::member(
            "u32",
            &out(|value| self.hsa_amd_agent_memory_pool_get_info(agent, pool, attribute, value))?.0,
            0,
        )
    }

    fn link(&self, agent: Handle, pool: Handle) {
        self.session
            .ask("access", || self.between(agent, pool, ACCESS));
        let hops = self.between(agent, pool, NUM_LINK_HOPS);
        // The call writes a record for each hop, and all zeros where there is none.
        let fit = hops
            .as_ref()
            .is_ok_and(|hops| matches!(hops.as_u64(), Some(1..100)));
        self.session.record("num_link_hops", hops);
        if fit
            && let Ok(info) =
                out(|value| self.hsa_amd_agent_memory_pool_get_info(agent, pool, LINK_INFO, value))
        {
            LINK_MEMBERS.iter().for_each(|(name, wire, offset)| {
                self.session
                    .record(name, wire::member(wire, &info.0, *offset))
            });
        }
    }
}

/// Numbers any repeated role from its second use on.
fn distinct(roles: impl Iterator<Item = String>) -> Vec<String> {
    let roles = roles.collect_vec();
    let earlier = |position: usize| {
        roles[..position]
            .iter()
            .filter(|role| **role == roles[position])
            .count()
    };
    roles
        .iter()
        .enumerate()
        .map(|(position, role)| catalogue::numbered_role(role, earlier(position)))
        .collect()
}
