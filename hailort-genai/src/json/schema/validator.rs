//! Checking a value against a schema.

use serde_json::Value;

use super::limits;

/// The most faults that one complaint names. The model reads it, and its context is small.
#[cfg(feature = "schema")]
const MAX_FAULTS: usize = 3;

/// A checked schema. Without the feature `schema`, it only looks for required fields.
pub(crate) struct Validator {
    #[cfg(feature = "schema")]
    compiled: jsonschema::Validator,
    #[cfg(not(feature = "schema"))]
    required: Vec<String>,
}

#[cfg(feature = "schema")]
impl Validator {
    /// Fails, with the reason, if the schema is invalid or past a limit. Nothing is fetched.
    pub fn new(schema: &Value) -> Result<Self, String> {
        limits::check(schema)?;
        let options = jsonschema::options()
            .offline()
            .should_validate_formats(true)
            // schemars gives the range of these two types by their format alone.
            .with_number_format("int32", |n| is_within(n, i32::MIN.into(), i32::MAX.into()))
            .with_number_format("uint32", |n| is_within(n, 0.0, u32::MAX.into()));
        match options.build(schema) {
            Ok(compiled) => Ok(Self { compiled }),
            Err(error) => Err(format!("it is not a valid JSON Schema: {}", fault(&error))),
        }
    }

    /// Says what is wrong with the value, if it does not fit.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let errors = self.compiled.iter_errors(value).take(MAX_FAULTS);
        let faults: Vec<_> = errors.map(|error| fault(&error)).collect();
        match faults.is_empty() {
            true => Ok(()),
            false => Err(faults.join("; ")),
        }
    }

    /// The JSON pointer of each part that is wrong for another reason than a key that it lacks.
    pub fn wrong_places(&self, value: &Value) -> Vec<String> {
        use jsonschema::error::ValidationErrorKind::Required;
        let errors = self.compiled.iter_errors(value);
        errors
            .filter(|error| !matches!(error.kind(), Required { .. }))
            .map(|error| error.instance_path().to_string())
            .collect()
    }
}

#[cfg(feature = "schema")]
fn is_within(number: &serde_json::Number, least: f64, most: f64) -> bool {
    number.as_f64().is_some_and(|n| (least..=most).contains(&n))
}

#[cfg(feature = "schema")]
fn fault(error: &jsonschema::ValidationError<'_>) -> String {
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("in {path}, {error}"),
        None => error.to_string(),
    }
}

#[cfg(not(feature = "schema"))]
impl Validator {
    /// Fails, with the reason, if the schema is past a limit.
    pub fn new(schema: &Value) -> Result<Self, String> {
        limits::check(schema)?;
        let names = schema["required"].as_array().into_iter().flatten();
        let required = names.filter_map(Value::as_str).map(String::from).collect();
        Ok(Self { required })
    }

    /// Names a required field that the value lacks, if there is one.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        match self.required.iter().find(|name| value.get(name).is_none()) {
            Some(name) => Err(format!("{name:?} is a required property")),
            None => Ok(()),
        }
    }
}
