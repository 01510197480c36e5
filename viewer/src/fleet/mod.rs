//! Many nodes at once: a map, what departs from each group, and any key's distribution.

mod departures;
mod distribution;
mod map;

use std::rc::Rc;

use analysis::check::Requirement;
use analysis::fleet::{Fleet, Options, Survey, hosts};
use analysis::units::count;
use itertools::Itertools;
use yew::prelude::*;

use self::departures::Departures;
use self::distribution::Distribution;
use self::map::Map;
use crate::app::{Message, Shell};
use crate::browser;
use crate::library::Library;
use crate::view::Page;
use crate::widgets::CopyButton;

/// A fleet, and the library that its nodes are in.
pub struct Census {
    pub fleet: Fleet,
    library: Rc<Library>,
}

impl PartialEq for Census {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Census {
    fn key(&self, node: usize) -> String {
        self.library.entries[self.fleet.nodes[node].number]
            .key
            .clone()
    }

    fn hosts(&self, nodes: &[usize]) -> String {
        hosts::fold(nodes.iter().map(|node| self.fleet.nodes[*node].title()))
    }
}

/// What a click asks for. Each holds a position in the fleet's nodes.
#[derive(Clone, Copy)]
pub enum Intent {
    Pick(usize),
    Open(usize),
    /// With a typical node of its group.
    Compare(usize),
}

thread_local! {
    /// The last census, kept while other pages show, so that coming back costs nothing.
    static LAST: std::cell::RefCell<Option<(String, Rc<Census>)>> = const { std::cell::RefCell::new(None) };
}

fn census(library: &Rc<Library>, by: &str) -> Rc<Census> {
    let known = LAST
        .take()
        .filter(|(last_by, census)| last_by == by && Rc::ptr_eq(&census.library, library));
    let options = || Options {
        expected: library.expected.clone(),
        by: Some(by.to_string()).filter(|by| !by.is_empty()),
        ..Options::default()
    };
    let census = known.map_or_else(
        || {
            Rc::new(Census {
                fleet: Fleet::new(library.intake(), &options()),
                library: library.clone(),
            })
        },
        |(_, census)| census,
    );
    LAST.set(Some((by.into(), census.clone())));
    census
}

#[component]
pub fn FleetPage(shell: &Shell) -> Html {
    let (view, census) = (&shell.view, census(&shell.library, &shell.view.by));
    let fleet = &census.fleet;
    let labels = use_memo(census.clone(), |census| {
        census
            .fleet
            .nodes
            .iter()
            .flat_map(|node| node.labels.keys())
            .unique()
            .cloned()
            .collect_vec()
    });
    let meeting = use_memo((census.clone(), view.require.clone()), |(census, text)| {
        let requirement = (!text.trim().is_empty()).then(|| {
            text.parse::<Requirement>()
                .and_then(|requirement| requirement.check_key([]).map(|()| requirement))
        });
        requirement.transpose().map(|requirement| {
            requirement.map(|requirement| {
                Rc::<[usize]>::from(Survey::meeting(&requirement, &census.fleet.nodes))
            })
        })
    });
    let expected_problem = use_state(|| None::<String>);
    let onexpect = {
        let (send, problem) = (shell.send.clone(), expected_problem.clone());
        move |event: Event| {
            let list = browser::typed(&event);
            let hosts = if list.trim().is_empty() {
                Ok(Vec::new())
            } else {
                hosts::expand(&list)
            };
            problem.set(hosts.map(|hosts| send.emit(Message::Expect(hosts))).err());
        }
    };
    let onintent = {
        let census = census.clone();
        shell.go(move |view, intent| match intent {
            Intent::Pick(node) => view.node = census.key(node),
            Intent::Open(node) => (view.page, view.node) = (Page::Machine, census.key(node)),
            Intent::Compare(node) => {
                let is_of_host = census.fleet.departs_as_a_whole(node);
                view.chosen = census
                    .fleet
                    .typical_for(node)
                    .into_iter()
                    .chain([node])
                    .map(|node| census.key(node))
                    .collect();
                (view.page, view.all) = (
                    if is_of_host {
                        Page::Machines
                    } else {
                        Page::Compare
                    },
                    false,
                );
            }
        })
    };
    let picked = shell.library.get(&view.node).and_then(|entry| {
        fleet
            .nodes
            .iter()
            .position(|node| Rc::ptr_eq(&shell.library.entries[node.number], entry))
    });
    // With no list of the hosts to expect, nobody knows that none is silent.
    let known_figures = if shell.library.expected.is_empty() && fleet.roll.silent.is_empty() {
        4
    } else {
        5
    };
    let figures = [
        (fleet.node_count, "node", ""),
        (fleet.gpu_count, "GPU", ""),
        (fleet.groups.len(), "group", ""),
        (fleet.outlying.len(), "outlier", "worse"),
        (fleet.roll.silent_hosts.len(), "silent node", "worse"),
    ];
    html! {
        <>
            <div class="bar figures">
                for (number, noun, class) in figures.into_iter().take(known_figures) {
                    if let Some((digits, noun)) = count(number, noun).split_once(' ') {
                        <p class="headline">
                            <span class={classes!((number > 0).then_some(class))}>{ digits }</span>
                            <small>{ noun }</small>
                        </p>
                    }
                }
            </div>
            <div class="card fields">
                <label class="long">
                    { "Show the nodes that meet" }
                    <input
                        id="require"
                        placeholder="device.memory >= 100 GiB"
                        value={view.require.clone()}
                        oninput={shell.typing(|view| &mut view.require)}
                    />
                </label>
                <label>
                    { "Expected hosts" }
                    <input id="expect" placeholder="node[001-500]" onchange={onexpect} />
                </label>
                if !labels.is_empty() {
                    <label>
                        { "Group by" }
                        <select onchange={shell.go(|view, event| view.by = browser::typed(&event))}>
                            <option value="" selected={view.by.is_empty()}>{ "hardware" }</option>
                            for label in labels.iter() {
                                <option value={label.clone()} selected={*label == view.by}>{ label }</option>
                            }
                        </select>
                    </label>
                }
                <p
                    class="quiet"
                    role="status"
                >
                    { (*expected_problem).clone() }
                    { match &*meeting {
                        Ok(Some(nodes)) => {
                            let tally = format!("{} of {} meet it. ", nodes.len(), count(fleet.node_count, "node"));
                            let (census, nodes) = (census.clone(), nodes.clone());
                            html!(<>{tally}<CopyButton text={Callback::from(move |()| census.hosts(&nodes))}/></>)
                        }
                        other => html!(<>{other.as_ref().err().map(ToString::to_string)}</>),
                    } }
                </p>
            </div>
            <div class="cards two">
                <div class="stack">
                    <Map
                        census={census.clone()}
                        {picked}
                        lit={meeting.as_ref().as_ref().ok().cloned().flatten()}
                        onintent={&onintent}
                    />
                    <Distribution shell={shell.clone()} census={census.clone()} />
                </div>
                <Departures census={census.clone()} {onintent} />
            </div>
        </>
    }
}
