//! Following Markdown's code fences and inline code, a character at a time.

const FENCE_BACKTICKS: usize = 3;

#[derive(Default)]
pub(super) struct CodeSpans {
    /// How many backticks have just come in a row.
    backticks: usize,
    in_fence: bool,
    in_line: bool,
}

impl CodeSpans {
    pub fn push(&mut self, c: char) {
        self.backticks = if c == '`' { self.backticks + 1 } else { 0 };
        if self.backticks == 1 {
            self.in_line = !self.in_line;
        }
        if self.backticks == FENCE_BACKTICKS {
            self.in_fence = !self.in_fence;
        }
        if self.backticks == FENCE_BACKTICKS || c == '\n' {
            self.in_line = false;
        }
    }

    pub fn in_fence(&self) -> bool {
        self.in_fence
    }

    /// Whether this character would be inside code if it came next.
    pub fn is_inside_at(&self, c: char) -> bool {
        self.in_fence || (self.in_line && c != '\n')
    }
}
