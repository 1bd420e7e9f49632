//! Refusing a schema that would take too long to describe or to check.

use serde_json::Value;

use super::resolve;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 64;
/// A few `$ref`s can stand for millions of schemas, so these are counted with each one followed.
const MAX_SUBSCHEMAS: usize = 20_000;

/// Keywords whose schemas apply to the same value as the schema that holds them.
const SAME_VALUE: [&str; 9] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
];
/// Keywords whose schemas apply to a part of the value.
const INNER_VALUE: [&str; 10] = [
    "properties",
    "patternProperties",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];
/// Keywords that hold their schemas by name.
const BY_NAME: [&str; 4] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
];

/// Says why the schema is refused, if it is.
pub(super) fn check(schema: &Value) -> Result<(), String> {
    if !schema.is_object() && !schema.is_boolean() {
        return Err("a JSON Schema must be a JSON object".into());
    }
    if is_deeper_than(schema, MAX_DEPTH) {
        return Err(too_deep());
    }
    let bytes = schema.to_string().len();
    if bytes > MAX_BYTES {
        return Err(format!(
            "it is too large: it has {bytes} bytes, and the limit is {MAX_BYTES}. Ask for less"
        ));
    }
    let mut walk = Walk {
        root: schema,
        path: Vec::new(),
        visited: 0,
    };
    walk.visit(schema, 0)
}

fn too_deep() -> String {
    format!("it is too deep: the limit is {MAX_DEPTH} levels. Ask for a flatter answer")
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let is_too_deep = |inner| is_deeper_than(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(is_too_deep),
        Value::Object(fields) => levels == 0 || fields.values().any(is_too_deep),
        _ => false,
    }
}

/// A visit to every subschema, through each `$ref`.
struct Walk<'a> {
    root: &'a Value,
    /// The schemas that lead to the present one, each with the depth of the value that it is for.
    path: Vec<(&'a Value, usize)>,
    visited: usize,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, schema: &'a Value, value_depth: usize) -> Result<(), String> {
        let Some(keywords) = schema.as_object() else {
            return Ok(());
        };
        match self.path.iter().find(|(at, _)| std::ptr::eq(*at, schema)) {
            Some((_, depth)) if *depth == value_depth => {
                return Err("a $ref leads back to itself, and so describes no value".into());
            }
            // This is a recursive type, such as a tree.
            Some(_) => return Ok(()),
            None => {}
        }
        self.visited += 1;
        if self.visited > MAX_SUBSCHEMAS {
            return Err(format!(
                "it is too large: with each $ref followed, it has more than {MAX_SUBSCHEMAS} \
                 parts. Ask for less"
            ));
        }
        if self.path.len() == MAX_DEPTH {
            return Err(too_deep());
        }

        self.path.push((schema, value_depth));
        for (keyword, content) in keywords {
            let keyword = keyword.as_str();
            if ["$ref", "$dynamicRef", "$recursiveRef"].contains(&keyword) {
                self.visit(self.target(content)?, value_depth)?;
            } else if SAME_VALUE.contains(&keyword) {
                self.visit_each(keyword, content, value_depth)?;
            } else if INNER_VALUE.contains(&keyword) {
                self.visit_each(keyword, content, value_depth + 1)?;
            }
        }
        self.path.pop();
        Ok(())
    }

    fn visit_each(
        &mut self,
        keyword: &str,
        content: &'a Value,
        depth: usize,
    ) -> Result<(), String> {
        match content {
            Value::Array(list) => list.iter().try_for_each(|each| self.visit(each, depth)),
            Value::Object(named) if BY_NAME.contains(&keyword) => {
                named.values().try_for_each(|each| self.visit(each, depth))
            }
            one => self.visit(one, depth),
        }
    }

    fn target(&self, reference: &Value) -> Result<&'a Value, String> {
        let target = reference.as_str().and_then(|text| resolve(self.root, text));
        target.ok_or_else(|| {
            format!(
                "the $ref {reference} is not a place in the schema, and nothing is fetched. Put \
                 its target under $defs, and refer to it as \"#/$defs/Name\""
            )
        })
    }
}
