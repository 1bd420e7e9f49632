//! Gives the examples, benchmarks and tests an rpath to the SDK that was linked, so that they also
//! run outside cargo.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(folder) = std::env::var("DEP_HAILORT_GENAI_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
