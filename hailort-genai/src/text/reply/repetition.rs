//! Noticing that a reply is going round in a loop.
//!
//! For each period, it counts how long the text has equalled itself that many characters earlier.
//! Once a unit has come round three times, its kind decides how many rounds are too many: a word
//! or a phrase soon is, while numbers, tables and code may honestly repeat for a long while. It
//! works on characters, so it does not matter where tokens end.

use std::ops::Range;

use super::code::CodeSpans;

/// The longest unit, in characters: a paragraph.
const LONGEST_UNIT: usize = 1024;
const FEWEST_ROUNDS: usize = 3;

/// How many rounds of each kind of prose make a loop.
const SHORT_WORD_ROUNDS: f32 = 20.0;
const WORD_ROUNDS: f32 = 15.0;
const PHRASE_ROUNDS: f32 = 10.0;
const SENTENCE_ROUNDS: f32 = 6.5;
/// However long a unit is, three whole rounds of it come through.
const LONG_UNIT_ROUNDS: f32 = 3.25;

/// The largest unit of each kind.
const SHORT_WORD_LETTERS: usize = 5;
const WORD_LETTERS: usize = 8;
const WORD_TOKENS: usize = 2;
const PHRASE_TOKENS: usize = 5;

/// About how many tokens a run may take: of prose on one line, and of anything else.
const LONGEST_PROSE_TOKENS: f32 = 85.0;
const LONGEST_RUN_TOKENS: f32 = 300.0;
/// A token has at most about this many letters, in a script that does not part its words.
const LETTERS_PER_TOKEN: usize = 6;

/// From here on, a letter is Chinese, Japanese or Korean, and is about a token.
const FIRST_WIDE_LETTER: char = '\u{2e80}';
/// This takes in the combining marks of alphabetic scripts.
const MARKS_AND_LETTERS: Range<char> = '\u{300}'..'\u{2000}';

pub(super) struct Repetition {
    /// The end of the text, newest first, so that index `i` is `i + 1` characters back.
    recent: Vec<char>,
    /// For each period less one, how many characters have matched in a row.
    runs: Vec<u32>,
    /// For each period less one, the run at which to look at it again.
    looks: Vec<u32>,
    code: CodeSpans,
    open_brackets: usize,
    /// Whether a quote has come since the outermost of those brackets.
    has_strings: bool,
}

impl Repetition {
    pub fn new() -> Self {
        Self {
            recent: Vec::new(),
            runs: vec![0; LONGEST_UNIT],
            looks: vec![0; LONGEST_UNIT],
            code: CodeSpans::default(),
            open_brackets: 0,
            has_strings: false,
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
        let in_markup = self.code.in_fence() || (self.open_brackets > 0 && is_list_item(unit));
        let limit = if is_repeat {
            u32::MAX
        } else {
            (allowed_len(unit, in_markup) - period) as u32
        };
        self.looks[period - 1] = limit;
        self.runs[period - 1] >= limit
    }

    fn follow_markup(&mut self, c: char) {
        self.code.push(c);
        // Two words with no quotes around them show that an open bracket belongs to prose.
        let is_second_word = match self.recent[..] {
            [' ', before, ..] => before.is_alphabetic() && c.is_alphabetic(),
            _ => false,
        };
        self.open_brackets = match c {
            '[' | '{' => self.open_brackets + 1,
            ']' | '}' => self.open_brackets.saturating_sub(1),
            '\n' if self.recent.first() == Some(&'\n') => 0,
            _ if is_second_word && !self.has_strings => 0,
            _ => self.open_brackets,
        };
        self.has_strings = self.open_brackets > 0 && (self.has_strings || is_quote(c));
    }
}

fn is_quote(c: char) -> bool {
    c == '"' || c == '\''
}

fn in_word(c: char) -> bool {
    c.is_alphabetic() || MARKS_AND_LETTERS.contains(&c)
}

fn count(unit: &[char], is_counted: impl Fn(char) -> bool) -> usize {
    unit.iter().filter(|c| is_counted(**c)).count()
}

/// Each character of a unit with the one before it, going round.
fn pairs(unit: &[char]) -> impl Iterator<Item = (char, char)> {
    let earlier = unit.iter().copied().cycle().skip(1);
    unit.iter().copied().zip(earlier)
}

fn word_count(unit: &[char]) -> usize {
    let starts = pairs(unit).filter(|(c, before)| in_word(*c) && !in_word(*before));
    starts.count().max(usize::from(count(unit, in_word) > 0))
}

/// Whether the unit could be items of a list: strings, or single words, with commas.
fn is_list_item(unit: &[char]) -> bool {
    let commas = count(unit, |c| c == ',');
    commas > 0 && (count(unit, is_quote) >= 2 || word_count(unit) <= commas)
}

/// How long a run of this unit may get, in characters. The unit is backwards and may start
/// anywhere in its cycle, so nothing here depends on either.
fn allowed_len(unit: &[char], in_markup: bool) -> usize {
    let letters = count(unit, in_word);
    let wide = count(unit, |c| c.is_alphabetic() && c >= FIRST_WIDE_LETTER);
    let symbols = count(unit, |c| !in_word(c) && !c.is_whitespace());
    let word_tokens = word_count(unit).max(wide).max(letters / LETTERS_PER_TOKEN);
    let tokens = (word_tokens + symbols).max(1);

    let is_code = pairs(unit).any(|(later, c)| {
        "|{}[]=<>_\\\t".contains(c) || (";)".contains(c) && "\n;".contains(later))
    });
    let is_one_letter = unit.len() == 1 && unit[0].is_ascii();
    let is_prose = letters > 0 && symbols <= letters && !is_code && !is_one_letter && !in_markup;
    let lines = pairs(unit).filter(|(c, before)| *c == '\n' && *before != '\n');
    let is_verse = lines.count() > 1;

    let rounds = if !is_prose {
        f32::INFINITY
    } else if tokens == 1 && letters <= SHORT_WORD_LETTERS && unit.iter().all(char::is_ascii) {
        SHORT_WORD_ROUNDS
    } else if tokens <= WORD_TOKENS && letters <= WORD_LETTERS {
        WORD_ROUNDS
    } else if tokens <= PHRASE_TOKENS {
        PHRASE_ROUNDS
    } else {
        SENTENCE_ROUNDS
    };
    let longest = match is_prose && !is_verse {
        true => LONGEST_PROSE_TOKENS,
        false => LONGEST_RUN_TOKENS,
    };
    let rounds = rounds.min(longest / tokens as f32).max(LONG_UNIT_ROUNDS);
    (unit.len() as f32 * rounds) as usize
}
