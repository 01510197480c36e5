//! A picture of how a machine's GPUs are joined.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

use analysis::node::topology::{LinkKind, Topology};
use analysis::units;
use itertools::Itertools;
use yew::prelude::*;

use crate::widgets::series_class;

/// A ring of more is a blur.
const MAX_DRAWN: usize = 32;

/// Pairs of GPUs that have the same are drawn in one colour.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Connection {
    link: Option<LinkKind>,
    lacks_peer_access: bool,
}

pub fn card(topology: &Topology) -> Html {
    let gpu_count = topology.gpus.len().min(MAX_DRAWN);
    let connections = lines_by_connection(topology, gpu_count);
    html! {
        <section class="card links" id="links">
            <h3>{ "Links" }</h3>
            <svg viewBox="0 0 320 270" role="img" aria-label="The GPUs, with a line for each pair">
                for (index, (connection, lines)) in connections.iter().enumerate() {
                    <path
                        class={classes!(series_class(index), connection.lacks_peer_access.then_some("refused"))}
                        d={lines.concat()}
                    />
                }
                for (index, id) in topology.gpus.iter().take(gpu_count).enumerate() {
                    <g transform={format!("translate({})", point_on_ring(index, gpu_count))}>
                        <rect x="-21" y="-11" width="42" height="22" rx="6" />
                        <text y="4" text-anchor="middle">{ id }</text>
                    </g>
                }
            </svg>
            <ul class="legend">
                for (index, (connection, lines)) in connections.iter().enumerate() {
                    <li class={series_class(index)}>{ legend_text(*connection, lines.len()) }</li>
                }
            </ul>
        </section>
    }
}

/// An SVG line for each pair of GPUs. The commonest connection is first, so that the odd ones are drawn over it.
fn lines_by_connection(topology: &Topology, gpu_count: usize) -> Vec<(Connection, Vec<String>)> {
    let mut lines: BTreeMap<Connection, Vec<String>> = BTreeMap::new();
    for (from, to) in (0..gpu_count).tuple_combinations::<(usize, usize)>() {
        let path = &topology.paths[from][to];
        let connection = Connection {
            link: path.link,
            lacks_peer_access: path.peer_access == Some(false),
        };
        let line = format!(
            "M{}L{}",
            point_on_ring(from, gpu_count),
            point_on_ring(to, gpu_count)
        );
        lines.entry(connection).or_default().push(line);
    }
    lines
        .into_iter()
        .sorted_by_key(|(_, lines)| Reverse(lines.len()))
        .collect()
}

fn point_on_ring(index: usize, count: usize) -> String {
    let angle = TAU * (index as f64 + 0.5) / count as f64;
    format!(
        "{:.0} {:.0}",
        160.0 + 125.0 * angle.sin(),
        135.0 - 110.0 * angle.cos()
    )
}

fn legend_text(connection: Connection, pair_count: usize) -> String {
    let kind = match connection.link {
        Some(link) => format!("{link}, {}", link.meaning()),
        None => "unknown".into(),
    };
    let access = if connection.lacks_peer_access {
        ", with no peer access"
    } else {
        ""
    };
    format!("{kind}: {}{access}", units::count(pair_count, "pair"))
}
