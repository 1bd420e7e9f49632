//! Pictures, which come only as data URLs.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use hailort_genai::Picture;

use super::{Field, Result};

const FORM: &str = "data:image/jpeg;base64,…";
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The media type is not read, since a picture is known by its content.
pub fn read(url: &Field) -> Result<Picture<'static>> {
    let rest = match url.text()?.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("data") => rest,
        _ => {
            return Err(url.unsupported(format!(
                "this server fetches no URL and opens no file. Send the picture as {FORM}"
            )));
        }
    };
    let (_, data) = rest
        .split_once(',')
        .filter(|(head, _)| head.to_ascii_lowercase().ends_with(";base64"))
        .ok_or_else(|| url.invalid(format!("a data URL must have the form {FORM}")))?;
    // The `base64` command wraps its lines.
    let data: String = data.split_ascii_whitespace().collect();
    let bytes = BASE64
        .decode(data)
        .map_err(|error| url.invalid(format!("its data is not valid base64: {error}")))?;
    Picture::from_vec(bytes).map_err(|error| url.invalid(error))
}
