//! JSON as models write it.

mod answer;
mod nesting;

pub(crate) use answer::parse as parse_answer;
pub(crate) use nesting::Nesting;
