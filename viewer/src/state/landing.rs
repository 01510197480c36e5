//! Which screen to turn to when reports have been loaded.

use super::library::Library;
use super::url::{Screen, UrlState};

/// More reports than this are a fleet, and open as one.
const MAX_COMPARED_AT_ONCE: usize = 8;

/// `before` is the library without the references that were `added`. `None` if the page stays as it is.
pub fn after_loading(url: &UrlState, before: &Library, added: Vec<String>) -> Option<UrlState> {
    let first = added.first()?;
    let mut url = url.clone();
    url.chosen
        .retain(|reference| before.resolve(reference).is_some());

    let are_devices = added
        .iter()
        .all(|reference| read::split_selector(reference).1.is_some());
    let is_alone = added.len() == 1 && before.reports().is_empty() && url.chosen.is_empty();
    if added.len() > MAX_COMPARED_AT_ONCE && !are_devices {
        url.screen = Screen::Fleet;
    } else if is_alone && !are_devices {
        url.open_machine(first);
        url.choose(added);
    } else {
        url.screen = Screen::Compare;
        url.choose(added);
    }
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::fixture::add_hosts;

    fn first_screen(count: usize, selector: &str) -> Option<Screen> {
        let added = (0..count)
            .map(|number| format!("n{number}{selector}"))
            .collect();
        Some(after_loading(&UrlState::default(), &Library::default(), added)?.screen)
    }

    #[test]
    fn the_number_of_reports_picks_the_first_screen() {
        assert_eq!(first_screen(0, ""), None);
        assert_eq!(first_screen(1, ""), Some(Screen::Machine));
        assert_eq!(first_screen(2, ""), Some(Screen::Compare));
        assert_eq!(first_screen(8, ""), Some(Screen::Compare));
        assert_eq!(first_screen(9, ""), Some(Screen::Fleet));
    }

    #[test]
    fn selected_devices_are_compared_however_many() {
        assert_eq!(first_screen(1, "#gpu0"), Some(Screen::Compare));
        assert_eq!(first_screen(64, "#gpu0"), Some(Screen::Compare));
    }

    #[test]
    fn a_later_report_joins_the_comparison_and_removed_ones_leave_it() {
        let mut library = Library::default();
        let kept = add_hosts(&mut library, &["n1"]).remove(0);
        let url = UrlState {
            chosen: vec!["removed".into(), kept.clone()],
            ..UrlState::default()
        };
        let url = after_loading(&url, &library, vec!["n2".into()]).unwrap();
        assert_eq!(url.screen, Screen::Compare);
        assert_eq!(url.chosen, [&kept, "n2"]);
    }
}
