//! Finding the JSON in an answer.

use serde::de::DeserializeOwned;

use super::search::{is_data, values};

/// Parses the first JSON object, or an earlier list unless a `T` is an object. If that value is
/// broken, cut off or of another shape, no later one is taken in its place.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, is_whole: bool) -> Result<T, String> {
    // A number that was cut off would still parse.
    if is_whole && !text.trim_start().starts_with('[') {
        if let Ok(bare) = serde_json::from_str(text) {
            return Ok(bare);
        }
    }
    let mut complaint = None;
    for value in values(text) {
        let value = value?;
        // serde would also fill a struct from a list, and so from a citation such as "[7]".
        if value.starts_with('[') && wants_object::<T>() {
            continue;
        }
        match serde_json::from_str(value) {
            Ok(parsed) => return Ok(parsed),
            Err(error) if is_data(value) && !is_citation(value, &error) => {
                return Err(error.to_string());
            }
            Err(error) => complaint = Some(error.to_string()),
        }
    }
    Err(complaint.unwrap_or_else(|| "it holds no JSON object".into()))
}

/// Whether the value is like `[7]`, where the type that gave this error has no place for a number.
fn is_citation(value: &str, error: &serde_json::Error) -> bool {
    let is_out_of_range = ["invalid value", "invalid length"]
        .iter()
        .any(|start| error.to_string().starts_with(start));
    serde_json::from_str::<[u32; 1]>(value).is_ok() && !is_out_of_range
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
            r#"For x in [0, 10): {"n": 1}"#,
            r#"For x in [0, 10[ or (1, 2], it's {"n": 1}"#,
            r#"Sorry :-[ but here it is: {"n": 1}"#,
            r#"[Ann's note] A { opens it. {"n": 1}"#,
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

    #[test]
    fn a_later_list_never_stands_in_for_the_first() {
        for first in [
            "[10, 20, 30,]",
            "[10 20]",
            "[10, 20, ...]",
            "[ten, twenty]",
            "['10']",
            r#"[10, "x"]"#,
            "[300]",
            "[10, 20, 30)",
            "[10, oops, [2],",
        ] {
            let text = format!("{first} as in [1]");
            assert!(parse::<Vec<u8>>(&text, true).is_err(), "{text}");
        }
        assert_eq!(parse("In [0, 10): [1, 2]", true), Ok(vec![1, 2]));
        assert_eq!(parse(r#"As in [1]: ["a"]"#, true), Ok(vec!['a']));
    }
}
