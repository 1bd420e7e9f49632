//! TIFF files.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(b"II") || file.starts_with(b"MM") {
        hailort_genai_fuzz::prepare(file);
    }
});
