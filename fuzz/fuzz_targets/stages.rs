//! The stages of a reply. The first byte chooses the options, and the second the tokens' lengths.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [options, cuts, text @ ..] = bytes {
        hailort_genai::fuzz_reply_stages(*options, *cuts, &String::from_utf8_lossy(text));
    }
});
