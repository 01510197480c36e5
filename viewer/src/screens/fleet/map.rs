//! A cell for each node.

use std::rc::Rc;

use web_sys::Element;
use yew::prelude::*;

use super::cells;
use super::props::FleetProps;
use crate::state::LoadedFleet;
use crate::widgets::{SERIES_COUNT, series_class};

/// More rings would hide the map.
const MAX_RINGS: usize = 200;
/// In a longer row, a cell is too small to hold a dot.
const MAX_ROW_WITH_DOTS: usize = 60;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub fleet: FleetProps,
    /// The nodes that meet the filter, if there is one.
    pub meeting: Option<Rc<[usize]>>,
}

#[component]
pub fn Map(Props { fleet, meeting }: &Props) -> Html {
    let loaded = &fleet.loaded;
    let cell_count = loaded.fleet.node_count + loaded.silent_count();
    let row_length = cells::row_length(cell_count);
    let drawing = use_memo((loaded.clone(), meeting.clone()), |(loaded, meeting)| {
        draw_cells(loaded, meeting.as_deref(), row_length)
    });
    let svg = use_node_ref();
    let picked = loaded.node_with_id(&fleet.screen.url.node);
    let onkeydown = picker(fleet, move |event| {
        cell_after_key(&event, picked, row_length)
    });
    let onclick = {
        let svg = svg.clone();
        picker(fleet, move |event| {
            Some(cell_under(&event, &svg.cast()?, row_length))
        })
    };
    let picked_radius = f64::max(0.72, row_length as f64 / 60.0);
    html! {
        <section class="card map" id="map">
            <h2>{ "Nodes" }<small>{ "in the order of their names" }</small></h2>
            <svg
                ref={svg}
                viewBox={format!("0 0 {row_length} {}", cell_count.div_ceil(row_length))}
                tabindex="0"
                role="application"
                aria-label="A cell for each node. Arrow keys pick one."
                {onclick}
                {onkeydown}
            >
                { (*drawing).clone() }
                if let Some(node) = picked { { circle(node, row_length, "picked", picked_radius) } }
            </svg>
            { legend(loaded) }
            <div class="bar" role="status">{ picked_node(fleet, picked) }</div>
        </section>
    }
}

fn draw_cells(loaded: &LoadedFleet, meeting: Option<&[usize]>, row_length: usize) -> Html {
    let paths = cells::paths(&cells::colours(loaded, meeting), row_length);
    let outlying = &loaded.fleet.outlying;
    // A mark shows an outlier by more than colour, and where its cell is tiny.
    let mark = |node: &usize| {
        if row_length > MAX_ROW_WITH_DOTS {
            circle(*node, row_length, "halo", row_length as f64 / 80.0)
        } else {
            circle(*node, row_length, "dot", 0.16)
        }
    };
    html! {
        <>
            for (colour, path) in paths { <path class={colour.class()} d={path} /> }
            if meeting.is_none() && outlying.len() <= MAX_RINGS { { for outlying.iter().map(mark) } }
        </>
    }
}

fn circle(node: usize, row_length: usize, class: &'static str, radius: f64) -> Html {
    // A cell's dash is 0.84 long in `style.css`.
    let cx = format!("{}.42", node % row_length);
    let cy = format!("{}.5", node / row_length);
    html!(<circle {class} {cx} {cy} r={radius.to_string()} />)
}

/// A handler that picks the node in an event's cell. A silent host's cell has none.
fn picker<E: 'static>(
    props: &FleetProps,
    cell_of: impl Fn(E) -> Option<usize> + 'static,
) -> Callback<E> {
    let loaded = props.loaded.clone();
    let pick = props.screen.navigate(|url, id| url.node = id);
    Callback::from(move |event| {
        if let Some(cell) = cell_of(event)
            && cell < loaded.fleet.node_count
        {
            pick.emit(loaded.report(cell).id.clone());
        }
    })
}

fn cell_under(event: &MouseEvent, svg: &Element, row_length: usize) -> usize {
    let area = svg.get_bounding_client_rect();
    let cell_size = area.width() / row_length as f64;
    let column = ((f64::from(event.client_x()) - area.left()) / cell_size) as usize;
    let row = ((f64::from(event.client_y()) - area.top()) / cell_size) as usize;
    row * row_length + column.min(row_length - 1)
}

fn cell_after_key(
    event: &KeyboardEvent,
    picked: Option<usize>,
    row_length: usize,
) -> Option<usize> {
    let step = match event.key().as_str() {
        "ArrowLeft" => -1,
        "ArrowRight" => 1,
        "ArrowUp" => -(row_length as isize),
        "ArrowDown" => row_length as isize,
        _ => return None,
    };
    event.prevent_default();
    Some(picked.map_or(0, |node| node.saturating_add_signed(step)))
}

fn legend(loaded: &LoadedFleet) -> Html {
    let fleet = &loaded.fleet;
    let has_stale = !fleet.coverage.stale.is_empty() || !fleet.coverage.future_dated.is_empty();
    html! {
        <ul class="legend">
            for (index, group) in fleet.groups.iter().enumerate().take(SERIES_COUNT) {
                <li class={series_class(index)}>{ render::fleet::group_title(group) }</li>
            }
            <li class="outlier">{ "outlier" }</li>
            if has_stale { <li class="stale">{ "stale or future-dated" }</li> }
            if loaded.silent_count() > 0 { <li class="silent">{ "silent" }</li> }
        </ul>
    }
}

fn picked_node(props: &FleetProps, picked: Option<usize>) -> Html {
    let Some(node) = picked else {
        return html!(<span class="quiet">{ "Pick a cell to open its node." }</span>);
    };
    html! {
        <>
            <span class="grow">
                <strong>{ &props.loaded.fleet.nodes[node].name }</strong>
                { " " }
                <span class="quiet">{ &props.loaded.report(node).hardware }</span>
            </span>
            <button class="small" onclick={props.open(node)}>{ "Open" }</button>
            <button class="small" onclick={props.compare(node)}>{ "Compare with a typical node" }</button>
        </>
    }
}
