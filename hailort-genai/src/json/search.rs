//! Finding the bracketed values in prose.

use super::lenient::CUT_OFF;
use super::nesting::extent;

/// Each bracket that never closes costs a pass over the rest of the text.
const MAX_STRAY_BRACKETS: usize = 64;

/// The outermost objects and lists of a text, in order. A value that is cut off is the last item,
/// and an error. Nothing inside a value is ever given, since a part could pass for the whole.
pub(crate) fn values(text: &str) -> impl Iterator<Item = Result<&str, String>> {
    let mut rest = text;
    let mut strays = 0;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(['{', '['])?..];
            match extent(rest) {
                Some(len) => {
                    let (value, after) = rest.split_at(len);
                    rest = after;
                    if !is_interval(value) {
                        return Some(Ok(value));
                    }
                }
                None if strays < MAX_STRAY_BRACKETS && is_stray(rest) => {
                    strays += 1;
                    rest = &rest[1..];
                }
                None => {
                    rest = "";
                    return Some(Err(CUT_OFF.into()));
                }
            }
        }
    })
}

/// Whether a bracketed text was meant as data, even if it is broken. Prose has brackets too, as in
/// `[note]` and `{name}`.
pub(crate) fn is_data(value: &str) -> bool {
    let inside = value[1..].trim_start();
    match value.starts_with('{') {
        true => value.contains(['"', '\'']),
        false => {
            let starts_value = |c: char| c.is_ascii_digit() || "-\"'{[".contains(c);
            let literals = ["true", "false", "null", "True", "False", "None"];
            inside.starts_with(starts_value)
                || inside.contains(',')
                || literals.iter().any(|word| inside.starts_with(word))
        }
    }
}

/// Whether the text is a half-open interval, such as `[0, 10)`.
fn is_interval(value: &str) -> bool {
    let inside = value.strip_prefix('[').and_then(|v| v.strip_suffix(')'));
    inside.is_some_and(|ends| ends.matches(',').count() <= 1 && !ends.contains(['"', '{', '[']))
}

/// Whether the unclosed bracket with which the text starts belongs to the prose. It does if what
/// lies between it and the next bracket could not lead up to an inner value.
fn is_stray(text: &str) -> bool {
    let Some(next) = text[1..].find(['{', '[']) else {
        return false;
    };
    let between = text[1..=next].trim();
    let has_key = text.starts_with('{') && between.ends_with(':');
    let has_string = between.contains('"') || between.starts_with('\'');
    !(between.is_empty() || between.ends_with(',') || has_key || has_string)
}
