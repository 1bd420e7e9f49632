//! JSON as models write it.

mod answer;
mod nesting;
mod schema;

pub(crate) use answer::parse as parse_answer;
pub(crate) use nesting::Nesting;
pub(crate) use schema::Validator;
