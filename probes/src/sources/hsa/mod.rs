//! AMD's HSA runtime: agents with their memory pools, caches and instruction sets, and who can reach whose memory.

mod api;
mod tables;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use schema::hsa::{isa_name, numbered, pool_name};
use schema::keys::hsa;
use schema::{Answer, Key, KeyTemplate, SourceId, Value};

use self::api::{ACCESS, Agent, Hsa, LINK_INFO, NUM_LINK_HOPS, Pool};
use self::tables::{AGENT, Attribute, CACHE, ISA, MEMORY_POOL, SYSTEM, find};
use crate::driver::functions::{Buffer, output};
use crate::driver::wire::{Integer, Wire};
use crate::driver::{device_nodes, library};
use crate::probe::Probe;
use crate::protocol::Failure;
use crate::session::Session;

pub const PROBE: Probe = Probe {
    source: SourceId::Hsa,
    targets: |_| library::require(&["libhsa-runtime64.so.1"], &library::rocm_folders()),
    run,
};

/// `HSA_CACHE_INFO_LEVEL`
const CACHE_LEVEL: u32 = 2;

/// Members of `hsa_amd_memory_pool_link_info_t`, with their types and offsets.
const LINK_MEMBERS: [(Key, Integer, usize); 5] = [
    (hsa::link_info::MAX_BANDWIDTH, Integer::U32, 12),
    (hsa::link_info::ATOMIC_SUPPORT_64BIT, Integer::U8, 17),
    (hsa::link_info::COHERENT_SUPPORT, Integer::U8, 18),
    (hsa::link_info::LINK_TYPE, Integer::U32, 20),
    (hsa::link_info::NUMA_DISTANCE, Integer::U32, 24),
];

/// One object's info call, given an attribute's id.
type GetInfo<'a> = &'a dyn Fn(u32, &mut Buffer) -> Answer<()>;

struct TypedAgent {
    handle: Agent,
    device_type: Answer,
}

impl TypedAgent {
    fn is(&self, device_type: &str) -> bool {
        self.device_type == Ok(device_type.into())
    }
}

struct Gpu {
    agent: Agent,
    own_memory: Option<Pool>,
}

fn run(session: &Session) -> Result<(), Failure> {
    let api = start(session)?;
    let get_info: GetInfo = &|id, value| api.hsa_system_get_info(id, value);
    for attribute in SYSTEM {
        session.ask(attribute.key, || read(attribute, get_info));
    }
    let agents = api.typed_agents()?;
    let cpu = agents
        .iter()
        .find(|agent| agent.is("cpu"))
        .map(|agent| agent.handle);

    let mut counts_by_type = HashMap::new();
    let mut gpus = Vec::new();
    for (number, agent) in (0..).zip(&agents) {
        let index = count_earlier(&mut counts_by_type, agent.device_type.as_ref().ok());
        if !session.turn_to_device(number) {
            continue;
        }
        session.record(hsa::DEVICE, agent.device_type.clone());
        session.set(hsa::INDEX, index);
        api.describe_agent(agent.handle);
        let own_memory = api.describe_pools(agent.handle, cpu.filter(|_| agent.is("gpu")));
        api.describe_caches(agent.handle);
        api.describe_isas(agent.handle);
        if agent.is("gpu") {
            let agent = agent.handle;
            gpus.push((number, Gpu { agent, own_memory }));
        }
    }
    session.each_link(&gpus, |from, to| {
        if let Some(pool) = to.own_memory {
            api.describe_link(from.agent, pool);
        }
    });
    Ok(())
}

fn start(session: &Session) -> Result<Hsa<'_>, Failure> {
    let api = library::start(session, Some(hsa::OTHER_LIBRARIES), |loaded| {
        let library = loaded.library;
        Ok(Hsa { session, library })
    })?;
    let Err(why) = api.hsa_init() else {
        return Ok(api);
    };
    device_nodes::record(session, device_nodes::AMD);
    // The runtime gives one code for every way in which the driver's node can fail to open.
    if session.sysroot().join("dev/kfd").exists() {
        return Err(why.into());
    }
    let detail = format!("there is no /dev/kfd, and {}", why.detail);
    Err(Failure::no_devices(detail).caused_by(&why))
}

fn read<K>(attribute: &Attribute<K>, get_info: GetInfo) -> Answer {
    let buffer = output(|value| get_info(attribute.id, value))?;
    attribute.wire.decode_at(buffer.bytes(), 0)
}

fn read_of_pool(template: KeyTemplate, get_info: GetInfo) -> Option<Value> {
    let raw = read(find(MEMORY_POOL, template), get_info).ok()?;
    Some(template.listed().decode(raw))
}

/// Counts one more of a kind, and returns how many came before it.
fn count_earlier<T: Eq + Hash>(counts: &mut HashMap<T, usize>, kind: T) -> usize {
    let count = counts.entry(kind).or_default();
    *count += 1;
    *count - 1
}

impl Hsa<'_> {
    fn typed_agents(&self) -> Answer<Vec<TypedAgent>> {
        let mut agents = Vec::new();
        for handle in self.agents()? {
            let get_info: GetInfo = &|id, value| self.hsa_agent_get_info(handle, id, value);
            let query = || read(find(AGENT, hsa::DEVICE), get_info);
            let raw = self.session.for_key(hsa::DEVICE, query);
            agents.push(TypedAgent {
                handle,
                device_type: raw.map(|raw| hsa::DEVICE.decode(raw)),
            });
        }
        Ok(agents)
    }

    fn describe_agent(&self, agent: Agent) {
        let get_info: GetInfo = &|id, value| self.hsa_agent_get_info(agent, id, value);
        for attribute in AGENT {
            if attribute.key != hsa::DEVICE {
                self.session
                    .ask(attribute.key, || read(attribute, get_info));
            }
        }
    }

    /// Records a pool, a cache or an instruction set under its name in keys.
    fn describe_instance(&self, table: &[Attribute<KeyTemplate>], name: &str, get_info: GetInfo) {
        for attribute in table {
            let key = attribute.key.with(name);
            self.session.ask(key, || read(attribute, get_info));
        }
    }

    /// Records the pools, and whether `cpu` can reach each. Returns the one that is the agent's own memory.
    fn describe_pools(&self, agent: Agent, cpu: Option<Agent>) -> Option<Pool> {
        let mut counts = HashMap::new();
        let mut own_memory = None;
        for pool in self.pools(agent).unwrap_or_default() {
            let get_info: GetInfo = &|id, value| self.hsa_amd_memory_pool_get_info(pool, id, value);
            let segment = read_of_pool(hsa::pool::SEGMENT, get_info).unwrap_or("unknown".into());
            let is_global = segment.as_text() == Some("global");
            let flags = if is_global {
                read_of_pool(hsa::pool::GLOBAL_FLAGS, get_info)
            } else {
                None
            };
            let kind = pool_name(&segment.to_string(), flags.as_ref());
            let name = numbered(&kind, count_earlier(&mut counts, kind.clone()));

            self.describe_instance(MEMORY_POOL, &name, get_info);
            if is_global && let Some(cpu) = cpu {
                let key = hsa::pool::CPU_ACCESS.with(&name);
                self.session
                    .ask(key, || self.agent_pool_number(cpu, pool, ACCESS));
            }
            if name == "global_coarse" {
                own_memory = Some(pool);
            }
        }
        own_memory
    }

    /// Records the first cache of each level.
    fn describe_caches(&self, agent: Agent) {
        let mut levels = HashSet::new();
        for cache in self.caches(agent).unwrap_or_default() {
            let get_info: GetInfo = &|id, value| self.cache_info(cache, id, value);
            let Ok(answer) = output(|value| get_info(CACHE_LEVEL, value)) else {
                continue;
            };
            let level = answer.bytes()[0];
            if levels.insert(level) {
                self.describe_instance(CACHE, &format!("l{level}"), get_info);
            }
        }
    }

    fn describe_isas(&self, agent: Agent) {
        let mut counts = HashMap::new();
        for isa in self.isas(agent).unwrap_or_default() {
            let get_info: GetInfo = &|id, value| self.isa_info(isa, id, value);
            let target = read(find(ISA, hsa::isa::NAME), get_info).ok();
            let kind = isa_name(target.as_ref().and_then(Value::as_text).unwrap_or(""));
            let name = numbered(kind, count_earlier(&mut counts, kind));
            self.describe_instance(ISA, &name, get_info);
        }
    }

    fn agent_pool_number(&self, agent: Agent, pool: Pool, attribute: u32) -> Answer {
        let info = output(|value| self.agent_pool_info(agent, pool, attribute, value))?;
        Wire::Scalar(Integer::U32).decode_at(info.bytes(), 0)
    }

    fn describe_link(&self, agent: Agent, pool: Pool) {
        let session = self.session;
        session.ask(hsa::ACCESS, || self.agent_pool_number(agent, pool, ACCESS));
        let hops = self.agent_pool_number(agent, pool, NUM_LINK_HOPS);
        let count = hops.as_ref().ok().and_then(Value::as_u64);
        session.record(hsa::NUM_LINK_HOPS, hops);
        // With no hop, the call would give a record of zeros.
        if matches!(count, Some(1..))
            && let Ok(info) = output(|value| self.agent_pool_info(agent, pool, LINK_INFO, value))
        {
            for (key, integer, offset) in LINK_MEMBERS {
                session.record(key, Wire::Scalar(integer).decode_at(info.bytes(), offset));
            }
        }
    }
}
