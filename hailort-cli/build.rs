//! Lets the installed command find a libhailort that is outside the system's folders.

fn main() {
    if let Ok(folder) = std::env::var("DEP_HAILORT_GENAI_LIB_DIR") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
