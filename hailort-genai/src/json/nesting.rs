//! Following JSON's strings and brackets a character at a time, even in JSON that is broken.

#[derive(Default)]
pub(crate) struct Nesting {
    pub in_string: bool,
    pub escaped: bool,
    pub depth: usize,
}

impl Nesting {
    pub fn push(&mut self, c: char) {
        match c {
            _ if std::mem::take(&mut self.escaped) => {}
            '"' => self.in_string = !self.in_string,
            '\\' => self.escaped = self.in_string,
            _ if self.in_string => {}
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

/// The length of the bracketed value with which the text starts, if it is closed.
pub(super) fn extent(text: &str) -> Option<usize> {
    let mut nesting = Nesting::default();
    let closing = text.char_indices().find(|(_, c)| {
        nesting.push(*c);
        nesting.depth == 0
    });
    closing.map(|(at, c)| at + c.len_utf8())
}
