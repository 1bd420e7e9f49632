//! Finding the field at which a value fails to be a Rust type.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The path of that field, such as `rooms/0/speed`. It is `None` if the fault is in the whole.
///
/// serde_json gives no path, but it gives a line, and pretty JSON has one field on each line.
pub(crate) fn failing_field<T: DeserializeOwned>(value: &Value) -> Option<String> {
    let error = serde_json::from_str::<T>(&format!("{value:#}")).err()?;
    let mut paths = Vec::new();
    list_lines(value, "", &mut paths);
    let path = paths.get(error.line().checked_sub(1)?)?;
    path.strip_prefix('/').map(String::from)
}

/// Adds the path of each line of the value's pretty form.
fn list_lines(value: &Value, path: &str, paths: &mut Vec<String>) {
    paths.push(path.into());
    let lines_before = paths.len();
    for (name, field) in value.as_object().into_iter().flatten() {
        list_lines(field, &format!("{path}/{name}"), paths);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        list_lines(item, &format!("{path}/{index}"), paths);
    }
    // The closing bracket has a line of its own unless the value is empty.
    if paths.len() > lines_before {
        paths.push(path.into());
    }
}
