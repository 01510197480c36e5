//! The elements of `index.html` that hold a page's reports and the view that it opens on.

use std::ops::Range;

const REPORTS_TAG: &str = r#"<script id="reports" type="text/plain">"#;
const VIEW_TAG: &str = r#"<script id="view" type="text/plain">"#;

/// A page with a `Packer`'s lines and a URL's fragment in place of whatever it held.
pub fn assemble(page: &str, reports: &str, view: &str) -> String {
    let mut page = page.to_string();
    // A `<` could end the element or start a comment. Base64 has none, and in a URL this is the same character.
    let view = view.replace('<', "%3C");
    for (tag, text) in [(VIEW_TAG, &*view), (REPORTS_TAG, reports)] {
        let contents = contents_of(&page, tag).expect("index.html has the element");
        page.replace_range(contents, text);
    }
    page
}

/// The fragment that a saved page opens on. It is empty if the page has none.
pub fn view(page: &str) -> &str {
    contents_of(page, VIEW_TAG).map_or("", |contents| &page[contents])
}

fn contents_of(page: &str, tag: &str) -> Option<Range<usize>> {
    let start = page.find(tag)? + tag.len();
    Some(start..start + page[start..].find("</script>")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_is_saved_again_keeps_nothing_of_its_earlier_contents() {
        let empty = include_str!("../../index.html");
        let first = assemble(empty, "Zmlyc3Q=\n", "#page=fleet&expect=</script><!--");
        assert_eq!(view(&first), "#page=fleet&expect=%3C/script>%3C!--");
        assert_eq!(assemble(&first, "{{reports}}", ""), empty);
    }
}
