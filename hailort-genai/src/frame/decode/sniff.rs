//! Telling a file's format from its first bytes.

use super::Result;
use crate::frame::PictureProblem;

/// A format that can be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::frame) enum Format {
    Jpeg,
    Png,
    WebP,
    Gif,
    Bmp,
    Tiff,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::WebP => "WebP",
            Self::Gif => "GIF",
            Self::Bmp => "BMP",
            Self::Tiff => "TIFF",
        }
    }

    /// Names the format, or says what the file is instead.
    pub fn sniff(bytes: &[u8]) -> Result<Self> {
        let at = |offset: usize, magic: &[u8]| has(bytes, offset, magic);
        Ok(match bytes {
            [] => return Err(PictureProblem::Empty),
            [0xFF, 0xD8, ..] => Self::Jpeg,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            _ if at(0, b"RIFF") && at(8, b"WEBP") => Self::WebP,
            _ if at(0, b"GIF87a") || at(0, b"GIF89a") => Self::Gif,
            // Text can start with "BM" too, but not with a small header length after it.
            _ if at(0, b"BM") && at(15, &[0; 3]) => Self::Bmp,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] if !at(8, b"CR\x02") => {
                Self::Tiff
            }
            _ => {
                return Err(match other_picture(bytes) {
                    Some(what) => PictureProblem::Unsupported { what: what.into() },
                    None => PictureProblem::NotAPicture {
                        found: other_content(bytes),
                    },
                });
            }
        })
    }
}

fn has(bytes: &[u8], offset: usize, magic: &[u8]) -> bool {
    bytes.get(offset..offset + magic.len()) == Some(magic)
}

fn other_picture(bytes: &[u8]) -> Option<&'static str> {
    if has(bytes, 4, b"ftyp") {
        // The major brand can be a generic one, with the codec among those that follow it.
        let end = usize::from(bytes[3]).clamp(8, bytes.len());
        let brands = || bytes[8..end].chunks_exact(4);
        let any = |names: &[&[u8]]| brands().any(|brand| names.contains(&brand));
        return if any(&[b"avif", b"avis"]) {
            Some("AVIF")
        } else if any(&[b"heic", b"heix", b"hevc", b"hevx", b"mif1", b"msf1"]) {
            Some("HEIC")
        } else {
            any(&[b"crx "]).then_some("camera raw")
        };
    }
    Some(match bytes {
        [0xFF, 0x0A, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => "JPEG XL",
        [0, 0, 0, 12, b'j', b'P', ..] | [0xFF, 0x4F, 0xFF, 0x51, ..] => "JPEG 2000",
        [b'P', b'1'..=b'7', b'\n' | b'\r' | b' ', ..] => "Netpbm",
        [b'8', b'B', b'P', b'S', ..] => "PSD",
        _ if has(bytes, 8, b"CR\x02") || bytes.starts_with(b"FUJIFILM") => "camera raw",
        _ if !is_web_page(bytes) && opening(bytes).contains("<svg") => "SVG",
        _ => return None,
    })
}

fn other_content(bytes: &[u8]) -> &'static str {
    let is_text = |text: String| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
    if is_web_page(bytes) {
        "a web page"
    } else if bytes.starts_with(b"%PDF") {
        "a PDF document"
    } else if bytes.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer"
    } else if has(bytes, 4, b"ftyp") || has(bytes, 8, b"AVI ") || has(bytes, 0, b"\x1aE\xdf\xa3") {
        "a video"
    } else if is_text(opening(bytes)) && !opening(bytes).starts_with(char::REPLACEMENT_CHARACTER) {
        "text"
    } else {
        "data in an unknown format"
    }
}

fn is_web_page(bytes: &[u8]) -> bool {
    let opening = opening(bytes);
    opening.contains("<!doctype html") || opening.contains("<html")
}

fn opening(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_files_are_named() {
        let cases: [(&[u8], &str); 10] = [
            (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIC is not"),
            (b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", "AVIF is not"),
            (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "a video"),
            (b"\0\0\0\0ftyp", "a video"),
            (b"II*\0\x10\0\0\0CR\x02\0", "camera raw is not"),
            (b"\xef\xbb\xbf\n<!DOCTYPE html><svg>", "a web page"),
            (b"<?xml version=\"1.0\"?>\n<svg>", "SVG is not"),
            (b"BMW service history, 2019 to 2024\n", "this is text"),
            (b"%PDF-1.7", "a PDF"),
            (b"\x01\x02\x03", "unknown format"),
        ];
        for (bytes, expected) in cases {
            let message = Format::sniff(bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
