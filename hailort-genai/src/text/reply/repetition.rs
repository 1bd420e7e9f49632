//! Noticing that a reply is going round in a loop.
//!
//! For each period, it counts how long the text has equalled itself that many characters earlier.
//! Once a unit has come round three times, its kind decides how many rounds are too many: a word
//! or a phrase soon is, while numbers, tables and code may honestly repeat for a long while. It
//! works on characters, so the cut into tokens does not matter.

/// The longest unit, in characters: a paragraph.
const LONGEST_UNIT: usize = 1024;
const FEWEST_ROUNDS: usize = 3;
/// No run may go on for more than about this many tokens.
const LONGEST_RUN_TOKENS: usize = 300;

pub(super) struct Repetition {
    /// The end of the text, newest first, so that index `i` is `i + 1` characters back.
    recent: Vec<char>,
    /// For each period less one, how many characters have matched in a row.
    runs: Vec<u32>,
    /// For each period less one, the run at which to look at it again.
    looks: Vec<u32>,
    backticks: usize,
    in_fence: bool,
    open_brackets: usize,
}

impl Repetition {
    pub fn new() -> Self {
        Self {
            recent: Vec::new(),
            runs: vec![0; LONGEST_UNIT],
            looks: vec![0; LONGEST_UNIT],
            backticks: 0,
            in_fence: false,
            open_brackets: 0,
        }
    }

    /// Gives how many bytes of this text it took to be sure of a loop, if there is one.
    pub fn push(&mut self, text: &str) -> Option<usize> {
        text.char_indices()
            .find(|(_, c)| self.step(*c))
            .map(|(at, c)| at + c.len_utf8())
    }

    fn step(&mut self, c: char) -> bool {
        self.follow_markup(c);
        // This loop is the whole cost, and is kept free of branches so that it vectorises.
        let mut due = false;
        let periods = self.runs.iter_mut().zip(&mut self.looks).zip(&self.recent);
        for (index, ((run, look), earlier)) in periods.enumerate() {
            let matches = *earlier == c;
            *run = if matches { *run + 1 } else { 0 };
            *look = if matches && *run > 1 {
                *look
            } else {
                (index as u32 + 1) * (FEWEST_ROUNDS as u32 - 1)
            };
            due |= *run >= *look;
        }
        let periods = self.recent.len();
        self.recent.truncate(LONGEST_UNIT - 1);
        self.recent.insert(0, c);
        due && (0..periods)
            .any(|index| self.runs[index] >= self.looks[index] && self.judge(index + 1))
    }

    /// Says whether the run of this period is a loop, and if not, sets when to look again.
    fn judge(&mut self, period: usize) -> bool {
        let unit = &self.recent[..period];
        // A unit that is itself a repeat is judged at its own, shorter period.
        let is_repeat =
            (1..=period / 2).any(|p| period % p == 0 && unit[p..] == unit[..period - p]);
        let in_markup = self.in_fence || self.open_brackets > 0;
        let limit = if is_repeat {
            u32::MAX
        } else {
            (allowed_len(unit, in_markup) - period) as u32
        };
        self.looks[period - 1] = limit;
        self.runs[period - 1] >= limit
    }

    fn follow_markup(&mut self, c: char) {
        self.backticks = if c == '`' { self.backticks + 1 } else { 0 };
        self.in_fence ^= self.backticks == 3;
        self.open_brackets = match c {
            '[' | '{' => self.open_brackets + 1,
            ']' | '}' => self.open_brackets.saturating_sub(1),
            '\n' if self.recent.first() == Some(&'\n') => 0,
            _ => self.open_brackets,
        };
    }
}

/// How long a run of this unit may get, in characters. The unit is backwards and may start
/// anywhere in its cycle, so nothing here depends on either.
fn allowed_len(unit: &[char], in_markup: bool) -> usize {
    let pairs = || {
        unit.iter()
            .copied()
            .zip(unit.iter().copied().cycle().skip(1))
    };
    // In Chinese, Japanese and Korean, a character is about a token.
    let is_wide = |c: char| c.is_alphabetic() && c >= '\u{2e80}';
    // The range takes in the combining marks of alphabetic scripts.
    let in_word = |c: char| c.is_alphabetic() || ('\u{300}'..'\u{2000}').contains(&c);

    let letters = unit.iter().filter(|c| in_word(**c)).count();
    let wide = unit.iter().filter(|c| is_wide(**c)).count();
    let symbols = unit
        .iter()
        .filter(|c| !in_word(**c) && !c.is_whitespace())
        .count();
    let words = pairs()
        .filter(|(a, b)| in_word(*a) && !in_word(*b))
        .count()
        .max(usize::from(letters > 0));
    let tokens = (words.max(wide).max(letters / 6) + symbols).max(1);

    let is_code = pairs().any(|(later, c)| {
        "|{}[]=<>_\\\t".contains(c) || (";)".contains(c) && "\n;".contains(later))
    });
    let is_one_letter = unit.len() == 1 && unit[0].is_ascii();
    let is_prose = letters > 0 && symbols <= letters && !is_code && !is_one_letter && !in_markup;
    let half_rounds = match tokens {
        _ if !is_prose => usize::MAX,
        1 if unit.iter().all(char::is_ascii) && letters <= 5 => 40,
        1 | 2 if letters <= 8 => 30,
        1..=5 => 20,
        _ => 13,
    };
    let most = (2 * LONGEST_RUN_TOKENS / tokens).max(2 * FEWEST_ROUNDS + 1);
    unit.len() * half_rounds.min(most) / 2
}
