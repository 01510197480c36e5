//! Small pieces of markup with no state.

use analysis::findings::Finding;
use yew::prelude::*;

/// How many colours `base.css` has for telling columns, groups or links apart.
pub const SERIES_COUNT: usize = 8;

pub fn series_class(index: usize) -> String {
    format!("series-{}", index % SERIES_COUNT)
}

/// A label, a bar that fills a share of its track, and a figure. An unknown share is hatched, and not drawn as zero.
pub fn meter(label: &str, share: Option<f64>, class: impl Into<Classes>, figure: Html) -> Html {
    html! {
        <div class={classes!("meter", class.into())}>
            <span class="name">{ label }</span>
            if let Some(share) = share {
                <span class="track"><span style={format!("width:{:.1}%", 100.0 * share.clamp(0.0, 1.0))} /></span>
            } else {
                <span class="track unknown" />
            }
            <span class="figure">{ figure }</span>
        </div>
    }
}

/// The name is also the class that colours it.
pub fn badge(name: impl ToString) -> Html {
    let name = name.to_string();
    html!(<span class={classes!("badge", &name)}>{ name.replace('_', " ") }</span>)
}

/// `onclick` shows the finding's rows, where it has any.
pub fn finding_item(finding: &Finding, place: &str, onclick: Option<Callback<MouseEvent>>) -> Html {
    let title = finding.id.title();
    html! {
        <li>
            { badge(finding.severity) }
            <div class="grow">
                <strong>{ title }</strong>
                { " " }
                <code class="quiet">{ finding.id.name() }</code>
                { cause(&format!("{place} {}", render::findings::located_evidence(finding)), onclick) }
                <p class="quiet">{ "Next: " }{ with_code(finding.id.advice()) }</p>
            </div>
        </li>
    }
}

/// A line that tells what is wrong, and leads to its evidence if it can.
pub fn cause(text: &str, onclick: Option<Callback<MouseEvent>>) -> Html {
    match onclick {
        Some(onclick) => html!(<button class="cause" {onclick}>{ text.trim() }</button>),
        None => html!(<p>{ text.trim() }</p>),
    }
}

/// The project's own texts put commands between backticks.
pub fn with_code(text: &str) -> Html {
    let part = |(index, part): (usize, &str)| {
        if index % 2 == 1 {
            html!(<code>{ part }</code>)
        } else {
            html!({ part })
        }
    };
    text.split('`').enumerate().map(part).collect()
}

/// A link or a reload can name reports that the page does not hold.
pub fn not_loaded(ids: &str) -> Html {
    let text =
        format!("Not loaded: {ids}. A link holds no reports, so open or drop their files here.");
    html!(<p class="caveat" role="status">{ text }</p>)
}
