//! JPEG files, with their EXIF blocks.

#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(&[0xFF, 0xD8]) {
        hailort_genai_fuzz::prepare(file);
    }
});
