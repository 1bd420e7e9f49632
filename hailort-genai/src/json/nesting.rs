//! Following strings and brackets a character at a time, in JSON or Python, even if it is broken.

#[derive(Default)]
pub(crate) struct Nesting {
    /// The quote that opened the present string.
    quote: Option<char>,
    escaped: bool,
    /// A quote opens a string only where a value can begin, so that an apostrophe does not.
    value_can_begin: bool,
    pub depth: usize,
}

impl Nesting {
    pub fn push(&mut self, c: char) {
        if let Some(quote) = self.quote {
            if c == quote && !self.escaped {
                self.quote = None;
            }
            self.escaped = c == '\\' && !self.escaped;
            return;
        }
        match c {
            '"' | '\'' if self.value_can_begin => self.quote = Some(c),
            '{' | '[' | '(' => self.depth += 1,
            '}' | ']' | ')' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if !c.is_whitespace() {
            self.value_can_begin = "{[(,:=".contains(c);
        }
    }

    pub fn in_string(&self) -> bool {
        self.quote.is_some()
    }
}

/// The length of the bracketed value with which the text starts, if it is closed.
pub(crate) fn extent(text: &str) -> Option<usize> {
    let mut nesting = Nesting::default();
    let closing = text.char_indices().find(|(_, c)| {
        nesting.push(*c);
        nesting.depth == 0
    });
    closing.map(|(at, c)| at + c.len_utf8())
}
