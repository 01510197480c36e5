//! What the arguments name, without their selectors.

use std::collections::HashMap;
use std::path::Path;

/// A file, a folder or a word such as `local`.
pub struct Place<'a> {
    pub name: &'a str,
    pub mentions: Vec<Mention<'a>>,
}

/// An argument that names a place.
pub struct Mention<'a> {
    /// The argument's position.
    pub argument: usize,
    pub selector: Option<&'a str>,
}

/// A place for each argument.
pub fn each(arguments: &[String]) -> Vec<Place<'_>> {
    let mut places = Vec::new();
    for (argument, text) in arguments.iter().enumerate() {
        let (name, selector) = match read::split_selector(text) {
            // A `#` in the name of a file that exists is a part of the name.
            (_, Some(_)) if Path::new(text).exists() => (text.as_str(), None),
            split => split,
        };
        let mentions = vec![Mention { argument, selector }];
        places.push(Place { name, mentions });
    }
    places
}

/// Each place once, however often it is named, so that `diff local#0 local#1` collects once.
pub fn distinct(arguments: &[String]) -> Vec<Place<'_>> {
    let mut places: Vec<Place> = Vec::new();
    let mut positions = HashMap::new();
    for place in each(arguments) {
        let position = *positions.entry(place.name).or_insert(places.len());
        match places.get_mut(position) {
            Some(known) => known.mentions.extend(place.mentions),
            None => places.push(place),
        }
    }
    places
}
