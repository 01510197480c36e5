//! What several pages use.

mod detail;
mod finder;
mod grid;
mod sheet;

use analysis::check::Finding;
use analysis::measured;
use analysis::{DeviceView, keys, units};
pub use finder::Finder;
use schema::Value;
pub use sheet::{Sheet, SheetView};
use yew::prelude::*;

/// A label, a bar that fills a share of its track, and a figure.
pub fn meter(label: &str, share: f64, class: &'static str, figure: Html) -> Html {
    html! {
        <div class={classes!("meter", class)}>
            <span class="name" title={label.to_string()}>{ label }</span>
            <span class="track"><span style={format!("width:{:.1}%", 100.0 * share.clamp(0.0, 1.0))} /></span>
            <span class="figure">{ figure }</span>
        </div>
    }
}

pub fn badge(text: impl ToString) -> Html {
    html!(<span class={classes!("badge", text.to_string())}>{ text.to_string().replace('_', " ") }</span>)
}

pub fn finding(finding: &Finding) -> Html {
    html! {
        <li>
            { badge(finding.severity) }
            <div class="grow">
                <strong>{ finding.title }</strong>
                { " " }
                <code class="quiet">{ finding.id }</code>
                <p>{ finding.located_evidence() }</p>
                <p class="quiet">{ "Next: " }{ finding.advice }</p>
            </div>
        </li>
    }
}

/// What a device delivered, as a share of its theoretical peak where that is known.
pub fn measurements(title: &str, device: DeviceView) -> Option<Html> {
    let show = |key: &str, amount: f64| {
        Value::float(amount)
            .map(|value| units::of_key(key, &value))
            .unwrap_or_default()
    };
    let rate = |rate: measured::Rate| match rate.peak {
        Some((_, peak)) => {
            let figure = html!(
                <>
                    { show(rate.key, rate.measured) }
                    <small>
                        { format!("{:.0}% of {}", 100.0 * rate.measured / peak, show(rate.key, peak)) }
                    </small>
                </>
            );
            meter(&keys::label(rate.key), rate.measured / peak, "wide", figure)
        }
        None => meter(
            &keys::label(rate.key),
            0.0,
            "wide bare",
            html!({ show(rate.key, rate.measured) }),
        ),
    };
    let rates: Vec<_> = measured::rates(&device, |key| device.get(key))
        .map(rate)
        .collect();
    (!rates.is_empty()).then(|| {
        html!(
            <section class="card measured">
                <h3>{ title }<small>{ "measured, against the theoretical peak" }</small></h3>
                { rates }
            </section>
        )
    })
}

#[derive(PartialEq, Properties)]
pub struct CopyProps {
    /// Asked only on a click, since folding thousands of names takes a while.
    pub text: Callback<(), String>,
    #[prop_or("Copy hosts")]
    pub label: &'static str,
}

/// Copies a text or, where the page has no clipboard, shows it to be copied by hand.
#[component]
pub fn CopyButton(CopyProps { text, label }: &CopyProps) -> Html {
    let outcome = use_state(|| None::<Result<(), String>>);
    let set = outcome.setter();
    let onclick = {
        let (text, set) = (text.clone(), set.clone());
        move |_| {
            let (text, set) = (text.emit(()), set.clone());
            yew::platform::spawn_local(async move {
                set.set(Some(
                    crate::browser::copy(&text)
                        .await
                        .map(drop)
                        .map_err(|_| text),
                ))
            });
        }
    };
    let onblur = move |_| set.set(None);
    match &*outcome {
        Some(Err(text)) => {
            html!(<input readonly=true aria-label="Host list" value={text.clone()} {onblur} />)
        }
        outcome => {
            html!(
                <button class="small" {onclick} {onblur}>
                    { if outcome.is_some() { "Copied" } else { label } }
                </button>
            )
        }
    }
}
