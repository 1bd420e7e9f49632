//! Generates the Rust declarations of our C header.

use std::path::Path;

pub fn generate(out_dir: &Path) {
    bindgen::builder()
        .header("include/hgenai.h")
        .allowlist_item("(hgenai|HGENAI)_.*")
        .prepend_enum_name(false)
        .derive_default(true)
        // The output is committed, so it must not depend on the target or on bindgen's version.
        .layout_tests(false)
        .disable_header_comment()
        .use_core()
        .rust_target("1.85".parse().expect("a valid Rust version"))
        .rust_edition(bindgen::RustEdition::Edition2024)
        .generate()
        .expect("bindgen parses hgenai.h")
        .write_to_file(out_dir.join("bindings.rs"))
        .expect("OUT_DIR is writable");
}
