//! A cell for each node. Runs of like cells are dashed lines, so a large fleet is as light to draw as a small one.

use std::rc::Rc;

use itertools::Itertools;
use web_sys::Element;
use yew::prelude::*;

use super::{Census, Intent};

#[derive(PartialEq, Properties)]
pub struct Props {
    pub census: Rc<Census>,
    pub picked: Option<usize>,
    /// The nodes that a filter lets through, in order.
    pub lit: Option<Rc<[usize]>>,
    pub onintent: Callback<Intent>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Paint {
    Dimmed,
    Group(usize),
    Silent,
    Outlier,
}

/// The path of each paint. Silent nodes come after the rest.
fn strokes(census: &Census, lit: Option<&[usize]>, width: usize) -> Vec<(Paint, AttrValue)> {
    let fleet = &census.fleet;
    let mut paints = vec![Paint::Silent; fleet.node_count + fleet.roll.silent_hosts.len()];
    fleet.groups.iter().enumerate().for_each(|(index, group)| {
        group
            .nodes
            .iter()
            .for_each(|node| paints[*node] = Paint::Group(index % 8))
    });
    fleet
        .outlying
        .iter()
        .for_each(|node| paints[*node] = Paint::Outlier);
    if let Some(lit) = lit {
        let all = std::mem::replace(
            &mut paints,
            vec![Paint::Dimmed; fleet.node_count + fleet.roll.silent_hosts.len()],
        );
        lit.iter().for_each(|node| paints[*node] = all[*node]);
    }
    let runs = paints.chunks(width).enumerate().flat_map(|(y, row)| {
        row.iter()
            .dedup_with_count()
            .scan(0, move |x, (length, paint)| {
                Some((
                    *paint,
                    format!("M{} {y}.5h{length}", std::mem::replace(x, *x + length)),
                ))
            })
    });
    runs.into_group_map()
        .into_iter()
        .sorted()
        .map(|(paint, runs)| (paint, runs.concat().into()))
        .collect()
}

#[component]
pub fn Map(
    Props {
        census,
        picked,
        lit,
        onintent,
    }: &Props,
) -> Html {
    let fleet = &census.fleet;
    let (nodes, cells) = (
        fleet.node_count,
        fleet.node_count + fleet.roll.silent_hosts.len(),
    );
    let width = ((2.0 * cells as f64).sqrt() as usize)
        .next_multiple_of(10)
        .max(20);
    let strokes = use_memo((census.clone(), lit.clone()), |(census, lit)| {
        strokes(census, lit.as_deref(), width)
    });
    let (frame, pick) = (
        use_node_ref(),
        onintent.filter_reform(move |node: usize| (node < nodes).then_some(Intent::Pick(node))),
    );
    let onclick = {
        let (frame, pick) = (frame.clone(), pick.clone());
        move |event: MouseEvent| {
            let Some(area) = frame
                .cast::<Element>()
                .map(|frame| frame.get_bounding_client_rect())
            else {
                return;
            };
            let cell = |offset: f64| (offset / area.width() * width as f64) as usize;
            pick.emit(
                cell(f64::from(event.client_y()) - area.top()) * width
                    + cell(f64::from(event.client_x()) - area.left()).min(width - 1),
            );
        }
    };
    let picked = *picked;
    let onkeydown = move |event: KeyboardEvent| {
        let moves = [
            ("ArrowLeft", -1),
            ("ArrowRight", 1),
            ("ArrowUp", -(width as isize)),
            ("ArrowDown", width as isize),
        ];
        if let Some((_, step)) = moves.iter().find(|(key, _)| *key == event.key()) {
            event.prevent_default();
            pick.emit(picked.map_or(0, |node| node.saturating_add_signed(*step)));
        }
    };
    let ring = |node: usize, class: &'static str, radius: f64| {
        html!(
            <circle
                {class}
                cx={((node % width) as f64 + 0.42).to_string()}
                cy={format!("{}.5", node / width)}
                r={radius.to_string()}
            />
        )
    };
    let class = |paint: &Paint| match paint {
        Paint::Group(index) => format!("series-{index}"),
        Paint::Dimmed => "dimmed".into(),
        Paint::Silent => "silent".into(),
        Paint::Outlier => "outlier".into(),
    };
    // A ring shows an outlier by more than colour, and where its cell is tiny.
    let (mark, radius) = if width > 60 {
        ("halo", width as f64 / 80.0)
    } else {
        ("dot", 0.16)
    };
    let ringed = fleet
        .outlying
        .iter()
        .filter(|_| lit.is_none() && fleet.outlying.len() <= 200);
    html! {
        <section class="card map" id="map">
            <h2>{ "Nodes" }<small>{ "in the order of their names" }</small></h2>
            <svg
                ref={frame}
                viewBox={format!("0 0 {width} {}", cells.div_ceil(width))}
                tabindex="0"
                role="application"
                aria-label="A cell for each node. Arrow keys pick one."
                {onclick}
                {onkeydown}
            >
                for (paint, path) in strokes.iter() { <path class={class(paint)} d={path} /> }
                { for ringed.map(|node| ring(*node, mark, radius)) }
                { picked.map(|node| ring(node, "picked", 0.72_f64.max(width as f64 / 60.0))) }
            </svg>
            <ul class="legend">
                for (index, group) in fleet.groups.iter().enumerate().take(8) {
                    <li class={format!("series-{index}")}>{ group.title() }</li>
                }
                <li
                    class="outlier"
                >
                    { "outlier" }
                </li>
                if cells > nodes { <li class="silent">{ "silent" }</li> }
            </ul>
            <div class="bar" role="status">
                if let Some(node) = picked {
                    <span class="grow">
                        <strong>{ fleet.nodes[node].title() }</strong>
                        { " " }
                        <span class="quiet">{ fleet.nodes[node].hardware() }</span>
                    </span>
                    <button class="small" onclick={onintent.reform(move |_| Intent::Open(node))}>
                        { "Open" }
                    </button>
                    <button class="small" onclick={onintent.reform(move |_| Intent::Compare(node))}>
                        { "Compare with a typical node" }
                    </button>
                } else {
                    <span class="quiet">{ "Pick a cell to open its node." }</span>
                }
            </div>
        </section>
    }
}
