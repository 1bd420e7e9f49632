//! A look at a HEF's header, so that a bad file gets a better message than a bare status.

use std::io::Read;
use std::path::Path;

use crate::{FileProblem, storage};

const MAGIC: &[u8] = b"\x01HEF";
const HEADER_LEN: usize = 56;

/// Checks a HEF as far as its header allows, and gives its hash.
pub(super) fn inspect(path: &Path) -> Result<u64, FileProblem> {
    let (file, size) = storage::open(path)?;
    let mut head = Vec::new();
    file.take(512)
        .read_to_end(&mut head)
        .map_err(FileProblem::from_io)?;
    let field = |at: usize, len: usize| {
        let bytes = head
            .get(at..at + len)
            .ok_or(FileProblem::Truncated { len: size })?;
        Ok(bytes
            .iter()
            .fold(0, |value: u64, byte| value << 8 | u64::from(*byte)))
    };

    // libhailort goes by the version alone, so a file that it accepts is not refused here.
    if !head.starts_with(MAGIC) && !MAGIC.starts_with(&head) && field(4, 4) != Ok(3) {
        return Err(not_a_hef(&head));
    }
    let version = field(4, 4)?;
    if version < 3 {
        return Err(FileProblem::invalid(format!(
            "this is a version {version} HEF, from before the Hailo-10H's LLMs, and probably for \
             a Hailo-8. Download the model for the Hailo-10H"
        )));
    }
    let described = field(8, 4)?
        .saturating_add(field(20, 8)?)
        .saturating_add(HEADER_LEN as u64);
    if size < described {
        return Err(FileProblem::Truncated { len: size });
    }
    field(12, 8)
}

fn not_a_hef(head: &[u8]) -> FileProblem {
    if String::from_utf8_lossy(head)
        .trim_start_matches('\u{feff}')
        .trim_start()
        .starts_with('<')
    {
        return FileProblem::WebPage;
    }
    FileProblem::invalid("this is not a HEF. Download the model's .hef file from Hailo".into())
}
