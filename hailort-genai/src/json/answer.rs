//! Finding the JSON in an answer.

use serde::de::DeserializeOwned;

use super::nesting::extent;

/// Parses the first JSON object, or an earlier array that is a `T`. It never looks inside a value
/// that is broken or cut off, where a part could pass for the whole.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, is_whole: bool) -> Result<T, String> {
    let (mut rest, mut complaint) = (text, None);
    // A number that was cut off would still parse.
    if let Some(Ok(bare)) =
        (is_whole && !text.trim_start().starts_with('[')).then(|| serde_json::from_str(text))
    {
        return Ok(bare);
    }
    while let Some(start) = rest.find(['{', '[']) {
        let Some(len) = extent(&rest[start..]) else {
            return Err("it is cut off".into());
        };
        let (candidate, after) = rest[start..].split_at(len);
        match serde_json::from_str(candidate) {
            // serde would also fill a struct from an array, and so from a citation such as "[7]".
            Ok(_) if candidate.starts_with('[') && wants_object::<T>() => None,
            Ok(value) => return Ok(value),
            Err(error) if candidate.starts_with('{') && candidate.contains(['"', '\'']) => {
                return Err(error.to_string());
            }
            // Prose has brackets too: "[1]", "{name}".
            Err(error) => complaint.replace(error.to_string()),
        };
        rest = after;
    }
    Err(complaint.unwrap_or_else(|| "it holds no JSON object".into()))
}

/// Whether a `T` is read from an object: it takes `{}`, or only complains of a missing field.
fn wants_object<T: DeserializeOwned>() -> bool {
    let takes = |json| {
        serde_json::from_str::<T>(json)
            .map_or_else(|e| !e.to_string().starts_with("invalid type"), |_| true)
    };
    takes("{}") && !takes("0")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Answer {
        n: u32,
    }

    #[test]
    fn the_first_object_is_taken_from_stray_text() {
        for text in [
            r#"{"n": 1}."#,
            "Here:\n```json\n{\"n\": 1}\n```",
            r#"{"n": 1} {"n": 2}"#,
            r#"See [note] and {this}: {"s": "}\"", "n": 1}"#,
            r#"As in [7], {"n": 1}"#,
            r#"As {n: N}: {"n": 1}"#,
        ] {
            assert_eq!(parse(text, true), Ok(Answer { n: 1 }), "{text}");
        }
        assert_eq!(parse("Sure: [1, 2].", true), Ok(vec![1, 2]));
        assert_eq!(parse("Sure: [1].", true), Ok(serde_json::json!([1])));
        assert_eq!(parse(" 42\n", true), Ok(42));
    }

    #[test]
    fn a_part_never_passes_for_the_whole() {
        let refusal = |text| parse::<Answer>(text, true).unwrap_err();
        assert!(refusal(r#"{"inner": {"n": 1}, "n": "#).contains("cut off"));
        assert!(refusal(r#"{"inner": {"n": 1}, "n": 2,}"#).contains("trailing comma"));
        assert!(refusal(r#"{"m": 1} {"n": 2}"#).contains("missing field"));
        assert!(refusal("[7]").contains("no JSON object"));
        assert!(refusal("No.").contains("no JSON"));
        assert!(parse::<u32>("42", false).is_err());
    }
}
