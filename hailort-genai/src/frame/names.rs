//! Parsing the names of an enum's values.

use super::PictureProblem;

/// The value among `all` whose name is `text`, in any case. `what` names the type in the error.
pub(super) fn parse<T: Copy>(
    what: &'static str,
    text: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> crate::Result<T> {
    for &value in all {
        if name(value).eq_ignore_ascii_case(text) {
            return Ok(value);
        }
    }
    let choices: Vec<_> = all.iter().copied().map(name).collect();
    Err(PictureProblem::unknown_name(what, text, &choices).at(None))
}
