//! A search box over the reports and, for a comparison, over their devices and the bare architectures.

use std::rc::Rc;

use analysis::architecture;
use itertools::Itertools;
use yew::prelude::*;

use crate::browser;
use crate::library::Library;

const MAX_OFFERS: usize = 12;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub library: Rc<Library>,
    pub label: &'static str,
    #[prop_or_default]
    pub with_devices: bool,
    /// Is given a reference, as the URL holds them.
    pub onpick: Callback<String>,
}

struct Offer {
    reference: String,
    title: String,
    note: String,
}

fn offers(library: &Library, typed: &str, with_devices: bool) -> Vec<Offer> {
    let typed = typed.to_lowercase();
    let words = typed.split_whitespace().collect_vec();
    let matches = |text: &str| words.iter().all(|word| text.contains(word));
    let machines = library.entries.iter().filter(|entry| matches(&entry.words));
    let machines = machines.map(|entry| Offer {
        reference: entry.key.clone(),
        title: entry.digest.title().into(),
        note: entry.digest.hardware(),
    });
    if !with_devices {
        return machines.take(MAX_OFFERS).collect();
    }
    // An id such as gpu3 is looked for on the machines that the other words match.
    let may_hold = |text: &str| {
        words
            .iter()
            .all(|word| word.starts_with("gpu") || text.contains(word))
    };
    let several = library
        .entries
        .iter()
        .filter(|entry| entry.digest.devices.len() > 1 && may_hold(&entry.words))
        .take(MAX_OFFERS);
    let devices = several.flat_map(|entry| {
        let own = entry
            .digest
            .devices
            .iter()
            .filter(|device| matches(&format!("{} {}", entry.words, device.id)));
        own.map(|device| Offer {
            reference: format!("{}#{}", entry.key, device.id),
            title: format!("{} {}", entry.digest.title(), device.id),
            note: device.name().into(),
        })
    });
    let bare = architecture::all().iter().filter(|row| {
        matches(
            &format!(
                "arch:{} {} {} architecture",
                row.target,
                row.vendor,
                row.name()
            )
            .to_lowercase(),
        )
    });
    let bare = bare.map(|row| Offer {
        reference: format!("arch:{}", row.target),
        title: row.name(),
        note: format!("{} architecture", row.vendor),
    });
    machines
        .take(MAX_OFFERS / 2)
        .chain(devices.take(8))
        .chain(bare)
        .take(MAX_OFFERS)
        .collect()
}

#[component]
pub fn Finder(
    Props {
        library,
        label,
        with_devices,
        onpick,
    }: &Props,
) -> Html {
    // What is typed and which offer is marked, while the list is open.
    let state = use_state(|| None::<(String, usize)>);
    let (typed, marked) = (*state).clone().unwrap_or_default();
    let offers = if state.is_some() {
        offers(library, &typed, *with_devices)
    } else {
        Vec::new()
    };
    let set = Callback::from(move |next| state.set(next));
    let pick = {
        let (set, onpick) = (set.clone(), onpick.clone());
        Callback::from(move |reference| {
            set.emit(None);
            onpick.emit(reference);
        })
    };
    let onkeydown = {
        let (set, pick, typed, count) = (
            set.clone(),
            pick.clone(),
            typed.clone(),
            offers.len().max(1),
        );
        let reference = offers.get(marked).map(|offer| offer.reference.clone());
        move |event: KeyboardEvent| match (event.key().as_str(), &reference) {
            ("ArrowDown", _) => set.emit(Some((typed.clone(), (marked + 1) % count))),
            ("ArrowUp", _) => set.emit(Some((typed.clone(), (marked + count - 1) % count))),
            ("Enter", Some(reference)) => pick.emit(reference.clone()),
            ("Escape", _) => set.emit(None),
            _ => {}
        }
    };
    html! {
        <div class="finder">
            <input
                id="finder"
                role="combobox"
                autocomplete="off"
                aria-label={*label}
                placeholder={*label}
                value={typed.clone()}
                aria-expanded={(!offers.is_empty()).to_string()}
                aria-controls="offers"
                aria-activedescendant={(!offers.is_empty()).then(|| format!("offer-{marked}"))}
                oninput={set.reform(|event| Some((browser::typed(&event), 0)))}
                onclick={set.reform(|event| Some((browser::typed(&event), 0)))}
                onblur={set.reform(|_| None)}
                {onkeydown}
            />
            <ul id="offers" role="listbox" aria-label="Matches" hidden={offers.is_empty()}>
                for (index, Offer { reference, title, note }) in offers.into_iter().enumerate() {
                    <li
                        id={format!("offer-{index}")}
                        role="option"
                        aria-selected={(index == marked).to_string()}
                        onmousedown={pick.reform(move |_| reference.clone())}
                    >
                        { title }
                        <small>{ note }</small>
                    </li>
                }
            </ul>
        </div>
    }
}
