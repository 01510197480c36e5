//! A picture of how a machine's GPUs are joined.

use std::f64::consts::TAU;

use analysis::topology::{LEGEND, Path, Topology};
use itertools::Itertools;
use yew::prelude::*;

/// A ring of more is a blur.
const MAX_DRAWN: usize = 32;

pub fn view(topology: &Topology) -> Html {
    let count = topology.gpus.len().min(MAX_DRAWN);
    let place = |index: usize| {
        let angle = TAU * (index as f64 + 0.5) / count as f64;
        (160.0 + 125.0 * angle.sin(), 135.0 - 110.0 * angle.cos())
    };
    let line = |from: (f64, f64), to: (f64, f64)| {
        format!("M{:.0} {:.0}L{:.0} {:.0}", from.0, from.1, to.0, to.1)
    };
    let pairs = (0..count)
        .tuple_combinations()
        .map(|(from, to): (usize, usize)| (from, to, &topology.paths[from][to]));
    let word = |path: &Path| path.link.clone().unwrap_or("unknown".into());
    let kinds = pairs
        .into_group_map_by(|(.., path)| (word(path), path.peer_access == Some(false)))
        .into_iter()
        .sorted_by_key(|(kind, pairs)| (std::cmp::Reverse(pairs.len()), kind.clone()))
        .collect_vec();
    let meaning = |word: &str| {
        LEGEND
            .iter()
            .find(|(start, _)| word.starts_with(start))
            .map_or("", |(_, meaning)| meaning)
    };
    html! {
        <section class="card links" id="links">
            <h3>{ "Links" }</h3>
            <svg viewBox="0 0 320 270" role="img" aria-label="The GPUs, with a line for each pair">
                for (series, ((_, is_refused), pairs)) in kinds.iter().enumerate() {
                    <path
                        class={classes!(format!("series-{}", series % 8), is_refused.then_some("refused"))}
                        d={pairs.iter().map(|(from, to, _)| line(place(*from), place(*to))).join("")}
                    />
                }
                for (index, id) in topology.gpus.iter().take(count).enumerate() {
                    <g transform={format!("translate({:.0} {:.0})", place(index).0, place(index).1)}>
                        <rect x="-21" y="-11" width="42" height="22" rx="6" />
                        <text y="4" text-anchor="middle">{ id }</text>
                    </g>
                }
            </svg>
            <ul class="legend">
                for (series, ((word, is_refused), pairs)) in kinds.iter().enumerate() {
                    <li class={format!("series-{}", series % 8)}>
                        { format!("{word}, {}: {}", meaning(word), analysis::units::count(pairs.len(), "pair")) }
                        { is_refused.then_some(", with no peer access") }
                    </li>
                }
            </ul>
        </section>
    }
}
