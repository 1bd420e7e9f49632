//! Reading the parts of a request that both protocols share.

mod field;
pub mod json;
pub mod options;
pub mod picture;

pub use field::Field;
pub use json::Document;
