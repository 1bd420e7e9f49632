//! Saved snapshots. Each input is loaded as it is, and then with its length and checksum repaired.

#![no_main]

use std::fs;

use hailort_genai::{Error, Snapshot};
use tempfile::NamedTempFile;

/// The magic bytes, the version, the header's length and the context's length.
const PREAMBLE_LEN: usize = 8 + 4 + 8 + 8;
const CHECKSUM_LEN: usize = 4;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    load(bytes);
    if let Some(repaired) = repair(bytes) {
        load(&repaired);
    }
});

/// Makes the header take all the bytes that the context does not, and corrects the checksum.
fn repair(bytes: &[u8]) -> Option<Vec<u8>> {
    let body_len = bytes.len().checked_sub(PREAMBLE_LEN + CHECKSUM_LEN)?;
    let context_len = u64::from_le_bytes(bytes[20..28].try_into().unwrap());
    let header_len = (body_len as u64).checked_sub(context_len)?;
    let mut repaired = bytes[..PREAMBLE_LEN + body_len].to_vec();
    repaired[12..20].copy_from_slice(&header_len.to_le_bytes());
    let checksum = crc32fast::hash(&repaired);
    repaired.extend(checksum.to_le_bytes());
    Some(repaired)
}

fn load(bytes: &[u8]) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    match Snapshot::load(&file) {
        Ok(snapshot) => drop(snapshot.ask("Why?")),
        Err(Error::File { .. }) => {}
        Err(other) => panic!("not a problem with the file: {other}"),
    }
}
