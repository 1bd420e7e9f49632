//! JSON Schemas.

mod limits;
mod repair;
pub(crate) mod shape;
mod validator;

use serde_json::Value;

pub(crate) use repair::{convert_types, tidy};
pub(crate) use validator::Validator;

/// The part of the root that a `$ref` such as `#/$defs/Name` points at.
fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    // A reference is a URI, in which schemars writes other characters than ASCII as `%XX`.
    let mut pieces = reference.strip_prefix('#')?.split('%');
    let mut pointer = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (hex, rest) = piece.split_at_checked(2)?;
        pointer.push(u8::from_str_radix(hex, 16).ok()?);
        pointer.extend(rest.bytes());
    }
    root.pointer(&String::from_utf8(pointer).ok()?)
}
