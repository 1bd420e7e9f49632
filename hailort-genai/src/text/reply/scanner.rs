//! Finding markers in text that arrives in pieces.

use std::mem::take;

pub(super) struct Scanner {
    pub markers: Vec<String>,
    /// The end of the text so far, while it is the start of a marker.
    held: String,
}

impl Scanner {
    /// No marker may be empty.
    pub fn new(markers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            markers: markers.into_iter().map(Into::into).collect(),
            held: String::new(),
        }
    }

    /// Gives the text that is now known to come before any marker and, if a marker is complete,
    /// the text after it. The marker that ends first wins, and among those the longest.
    pub fn push(&mut self, text: &str) -> (String, Option<String>) {
        let mut text = take(&mut self.held) + text;
        let found = self
            .markers
            .iter()
            .filter_map(|m| text.find(m).map(|at| (at + m.len(), at)));
        if let Some((end, start)) = found.min() {
            let after = text.split_off(end);
            text.truncate(start);
            return (text, Some(after));
        }
        let longest = self.markers.iter().map(String::len).max().unwrap_or(0);
        let could_start = |at: &usize| {
            text.get(*at..)
                .is_some_and(|end| self.markers.iter().any(|m| m.starts_with(end)))
        };
        if let Some(at) = (text.len().saturating_sub(longest)..text.len()).find(could_start) {
            self.held = text.split_off(at);
        }
        (text, None)
    }

    /// Gives up what was held back.
    pub fn flush(&mut self) -> String {
        take(&mut self.held)
    }
}
