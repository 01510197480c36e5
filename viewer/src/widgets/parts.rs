//! Small pieces of markup with no state.

use analysis::findings::Finding;
use analysis::measured::{self, Rate};
use analysis::{DeviceView, keys, units};
use itertools::Itertools;
use schema::Value;
use yew::prelude::*;

/// How many colours `style.css` has for telling columns, groups or links apart.
pub const SERIES_COUNT: usize = 8;

pub fn series_class(index: usize) -> String {
    format!("series-{}", index % SERIES_COUNT)
}

/// A label, a bar that fills a share of its track, and a figure.
pub fn meter(label: &str, share: f64, class: impl Into<Classes>, figure: Html) -> Html {
    html! {
        <div class={classes!("meter", class.into())}>
            <span class="name" title={label.to_string()}>{ label }</span>
            <span class="track"><span style={format!("width:{:.1}%", 100.0 * share.clamp(0.0, 1.0))} /></span>
            <span class="figure">{ figure }</span>
        </div>
    }
}

/// The name is also the class that colours it.
pub fn badge(name: impl ToString) -> Html {
    let name = name.to_string();
    html!(<span class={classes!("badge", &name)}>{ name.replace('_', " ") }</span>)
}

pub fn finding_item(finding: &Finding) -> Html {
    html! {
        <li>
            { badge(finding.severity) }
            <div class="grow">
                <strong>{ finding.id.title() }</strong>
                { " " }
                <code class="quiet">{ finding.id.name() }</code>
                <p>{ render::findings::located_evidence(finding) }</p>
                <p class="quiet">{ "Next: " }{ finding.id.advice() }</p>
            </div>
        </li>
    }
}

/// What a device delivered. `None` if it was not measured.
pub fn measurements(title: &str, device: DeviceView) -> Option<Html> {
    let meters = measured::rates(device).map(rate_meter).collect_vec();
    if meters.is_empty() {
        return None;
    }
    Some(html! {
        <section class="card measured">
            <h3>{ title }<small>{ "measured, against the theoretical peak" }</small></h3>
            { meters }
        </section>
    })
}

fn rate_meter(rate: Rate) -> Html {
    let label = keys::label(rate.key);
    let in_units = |amount| {
        Value::float(amount).map_or(String::new(), |value| units::of_key(rate.key, &value))
    };
    let Some(peak) = rate.peak else {
        return meter(&label, 0.0, "wide bare", html!({ in_units(rate.measured) }));
    };
    let share = rate.measured / peak;
    let of_peak = format!("{:.0}% of {}", 100.0 * share, in_units(peak));
    let figure = html!(<>{ in_units(rate.measured) }<small>{ of_peak }</small></>);
    meter(&label, share, "wide", figure)
}
