//! Changes to a value that its schema leaves in no doubt.

use serde_json::Value;

use super::shape::{Shape, type_of};

/// Past this, a float may be the rounded form of another whole number.
const LARGEST_EXACT_FLOAT: f64 = (1u64 << 53) as f64;
/// Strings within strings could otherwise make a value as deep as it is long.
const MAX_DEPTH: usize = 128;

/// Takes values out of their quotes where no string is allowed, and writes `2.0` as `2` where
/// only a whole number is.
pub(crate) fn convert_types(value: &mut Value, shape: &Shape<'_>) {
    visit(value, shape, MAX_DEPTH, &|value, shape| {
        let unquoted = match value.as_str() {
            Some(text) if !shape.allows("string") => crate::json::parse_lenient(text).ok(),
            _ => None,
        };
        let converted = match unquoted.as_ref().unwrap_or(value) {
            number if type_of(number) == "number" && !shape.allows("number") => as_whole(number),
            _ => unquoted,
        };
        let is_allowed =
            |new: &Value| shape.allows(type_of(new)) || (new.is_number() && shape.allows("number"));
        if let Some(converted) = converted.filter(is_allowed) {
            *value = converted;
        }
    });
}

/// Gives a listed string the schema's own capitals, and drops an optional field that is `null`
/// where `null` is not allowed.
pub(crate) fn tidy(value: &mut Value, shape: &Shape<'_>) {
    visit(value, shape, MAX_DEPTH, &|value, shape| match value {
        Value::Object(fields) => fields.retain(|name, field| {
            !field.is_null() || shape.requires(name) || shape.field(name).allows("null")
        }),
        Value::String(text) => {
            let constants = shape.constants().unwrap_or_default();
            let listed = constants.into_iter().filter_map(Value::as_str);
            let alike: Vec<_> = listed
                .filter(|listed| listed.to_lowercase() == text.trim().to_lowercase())
                .collect();
            if let [only] = alike[..] {
                *text = only.into();
            }
        }
        _ => {}
    });
}

fn as_whole(number: &Value) -> Option<Value> {
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() < LARGEST_EXACT_FLOAT).then(|| (float as i64).into())
}

/// Calls `change` on the value, and then on each of its parts of which the schema says anything.
fn visit(
    value: &mut Value,
    shape: &Shape<'_>,
    levels: usize,
    change: &dyn Fn(&mut Value, &Shape<'_>),
) {
    if shape.forms.is_empty() || levels == 0 {
        return;
    }
    change(value, shape);
    match value {
        Value::Object(fields) => {
            for (name, field) in fields {
                visit(field, &shape.field(name), levels - 1, change);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                visit(item, &shape.item(index), levels - 1, change);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn converted(schema: Value, value: Value) -> Value {
        let schema = json!({"properties": {"v": schema}, "$defs": {"é n": {"type": "integer"}}});
        let mut object = json!({"v": value});
        convert_types(&mut object, &Shape::of(&schema));
        object["v"].take()
    }

    #[test]
    fn a_string_becomes_the_type_that_the_schema_wants() {
        let number = json!({"$ref": "#/$defs/%C3%A9%20n"});
        for (schema, written, meant) in [
            (json!({"type": "number"}), json!("-2.5"), json!(-2.5)),
            (json!({"type": "number"}), json!("2"), json!(2)),
            (json!({"type": "boolean"}), json!("True"), json!(true)),
            (
                json!({"type": ["integer", "null"]}),
                json!("null"),
                json!(null),
            ),
            (json!({"enum": [1, 2]}), json!("2"), json!(2)),
            (
                json!({"anyOf": [number, {"type": "null"}]}),
                json!("2.0"),
                json!(2),
            ),
            (
                json!({"type": "array", "items": number}),
                json!(["1", 2.0]),
                json!([1, 2]),
            ),
            (
                json!({"type": "array", "items": number}),
                json!("['1']"),
                json!([1]),
            ),
        ] {
            assert_eq!(converted(schema, written), meant);
        }
    }

    #[test]
    fn a_doubtful_value_is_left_alone() {
        for (schema, written) in [
            (json!({"type": ["string", "integer"]}), "2"),
            (json!({"anyOf": [{"type": "integer"}, {}]}), "2"),
            (json!({"$ref": "#/properties/v"}), "2"),
            (json!({}), "2"),
            (json!({"type": "integer"}), "2.5"),
            (json!({"type": "integer"}), "007"),
            (json!({"type": "integer"}), "1,000"),
            (json!({"type": "integer"}), "123456789012345678901234567890"),
            (json!({"type": "integer"}), ""),
            (json!({"type": "number"}), "NaN"),
            (json!({"type": "boolean"}), "1"),
            (json!({"type": "boolean"}), "no"),
        ] {
            assert_eq!(converted(schema, json!(written)), written);
        }
    }
}
