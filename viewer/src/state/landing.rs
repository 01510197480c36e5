//! Which screen to turn to when reports have been loaded.

use itertools::Itertools;

use super::library::Library;
use super::url::{Screen, UrlState};

/// More reports than this are a fleet, and open as one.
const MAX_COMPARED_AT_ONCE: usize = 8;

/// `added` refers to the reports that were just opened, of which some may have been in the library `before`.
pub fn after_loading(
    url: &UrlState,
    before: &Library,
    library: &Library,
    added: Vec<String>,
) -> UrlState {
    let mut url = url.clone();
    url.forget_reports_outside(library);
    let are_devices = added
        .iter()
        .all(|reference| read::split_selector(reference).1.is_some());
    match &added[..] {
        [only] if !are_devices && before.get(only).is_some() => url.open_machine(only),
        [only] if !are_devices && library.reports().len() == 1 && url.chosen.is_empty() => {
            url.open_machine(only);
            url.choose(added);
        }
        _ if !are_devices && added.len() > MAX_COMPARED_AT_ONCE => url.screen = Screen::Fleet,
        _ => {
            url.screen = Screen::Compare;
            url.choose(added);
        }
    }
    url
}

impl UrlState {
    /// The ids of the reports that any screen is to show and that are not loaded.
    pub fn missing_reports(&self, library: &Library) -> Vec<&str> {
        let references = self.chosen.iter().chain([&self.machine]);
        let missing = references
            .filter(|reference| !reference.is_empty() && library.resolve(reference).is_none());
        missing
            .map(|reference| read::split_selector(reference).0)
            .unique()
            .collect()
    }

    pub fn forget_reports_outside(&mut self, library: &Library) {
        self.chosen
            .retain(|reference| library.resolve(reference).is_some());
        if !self.machine.is_empty() && library.get(&self.machine).is_none() {
            self.machine.clear();
            // With no id, that screen shows the first machine.
            if self.screen == Screen::Machine {
                self.screen = Screen::Reports;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::fixture::add_hosts;

    fn first_screen(count: usize, selector: &str) -> Screen {
        let hosts = (0..count).map(|number| format!("n{number}")).collect_vec();
        let mut library = Library::default();
        let ids = add_hosts(
            &mut library,
            &hosts.iter().map(String::as_str).collect_vec(),
        );
        let added = ids.into_iter().map(|id| id + selector).collect();
        after_loading(&UrlState::default(), &Library::default(), &library, added).screen
    }

    #[test]
    fn the_number_of_reports_picks_the_first_screen() {
        assert_eq!(first_screen(1, ""), Screen::Machine);
        assert_eq!(first_screen(2, ""), Screen::Compare);
        assert_eq!(first_screen(8, ""), Screen::Compare);
        assert_eq!(first_screen(9, ""), Screen::Fleet);
    }

    #[test]
    fn selected_devices_are_compared_however_many() {
        assert_eq!(first_screen(1, "#gpu0"), Screen::Compare);
        assert_eq!(first_screen(9, "#gpu0"), Screen::Compare);
    }

    #[test]
    fn a_later_report_joins_the_comparison_and_removed_ones_leave_it() {
        let mut before = Library::default();
        let kept = add_hosts(&mut before, &["n1"]).remove(0);
        let url = UrlState {
            chosen: vec!["removed".into(), kept.clone()],
            ..UrlState::default()
        };
        let mut library = before.clone();
        let added = add_hosts(&mut library, &["n2"]);
        let url = after_loading(&url, &before, &library, added.clone());
        assert_eq!(url.screen, Screen::Compare);
        assert_eq!(url.chosen, [&*kept, &added[0]]);
    }
}
