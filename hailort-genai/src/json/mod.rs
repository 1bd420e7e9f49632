//! JSON as models write it.

mod answer;
mod field;
mod lenient;
mod nesting;
mod schema;
mod search;

pub(crate) use answer::parse as parse_answer;
pub(crate) use field::failing_field;
pub(crate) use lenient::{CUT_OFF, parse as parse_lenient, parse_keywords};
pub(crate) use nesting::{Nesting, extent};
#[cfg(feature = "schema")]
pub(crate) use schema::shape;
pub(crate) use schema::shape::Shape;
pub(crate) use schema::{Validator, convert_types, tidy};
#[cfg(feature = "schema")]
pub(crate) use search::{is_data, values};
