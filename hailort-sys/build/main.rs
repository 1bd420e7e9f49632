//! Finds HailoRT, or settles on the stand-in, and compiles the shim against it.

#[cfg(feature = "bindgen")]
mod bindings;
mod sdk;
mod shim;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use sdk::{Sdk, Search, Version};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=include");
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rustc-check-cfg=cfg(standin, can_cut, upload_fenced)");
    #[cfg(feature = "bindgen")]
    bindings::generate(&out_dir());
    if variable("DOCS_RS").is_some() {
        return ExitCode::SUCCESS;
    }
    match choose() {
        Ok(Some(sdk)) => link_sdk(&sdk),
        Ok(None) => link_standin(),
        Err(message) => {
            eprintln!("\nhailort-genai-sys: {message}\n");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// Reads a variable that is set and not empty, and rebuilds when it changes.
fn variable(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").expect("cargo sets OUT_DIR").into()
}

/// Gives the SDK to link, or `None` for the stand-in.
fn choose() -> Result<Option<Sdk>, String> {
    let named = variable("HAILORT_DIR").map(PathBuf::from);
    let forced = variable("HAILORT_STANDIN").is_some_and(|value| value != "0");
    let [host, target] = ["HOST", "TARGET"].map(|name| env::var(name).unwrap_or_default());
    let mut search = Search::default();

    let named = named.map(|prefix| {
        search.prefix(&prefix).ok_or_else(|| {
            format!(
                "HAILORT_DIR is {}, which holds no HailoRT SDK. It must be the folder above \
                 include/hailo/hailort.h and lib/libhailort.so.<version>. Correct it or unset it.",
                prefix.display()
            )
        })
    });
    let named = named.transpose()?;
    if forced {
        return cfg!(feature = "sim").then_some(None).ok_or_else(|| {
            "HAILORT_STANDIN=1 needs the feature `sim`. Turn it on, or unset the variable.".into()
        });
    }
    let found = named.or_else(|| search.pkg_config());
    match found.or_else(|| (host == target).then(|| search.system()).flatten()) {
        Some(sdk) => sdk.supported().map(Some),
        None if cfg!(feature = "sim") && host == target => Ok(None),
        None => Err(format!(
            "HailoRT was not found (host {host}, target {target}). Looked in: {}.\n\
             - On a Raspberry Pi: `sudo apt install hailo-h10-all`, or Hailo's HailoRT 5.3 packages.\n\
             - For an SDK somewhere else, or a cross-build: set HAILORT_DIR to the folder above its \
             include/ and lib/.\n\
             - With no hardware: turn on the feature `sim` of hailort-genai. A cross-build also \
             needs HAILORT_STANDIN=1.",
            search.places()
        )),
    }
}

fn link_standin() {
    let [include, version] = ["INCLUDE", "VERSION"].map(|key| {
        env::var(format!("DEP_HAILORT_STANDIN_{key}")).expect("hailort-standin describes itself")
    });
    let version = Version::parse(&version).expect("hailort-standin has checked its version");
    println!("cargo::rustc-cfg=standin");
    println!("cargo::rerun-if-changed={include}");
    shim::compile_for_standin(version, &include);
}

fn link_sdk(sdk: &Sdk) {
    shim::compile_for_sdk(sdk);

    // Cargo puts folders under OUT_DIR on the library path of tests and `cargo run`, so a link
    // here that bears the SONAME lets them find a library outside the system's paths.
    let links = out_dir().join("lib");
    let _ = fs::remove_dir_all(&links);
    fs::create_dir(&links).expect("OUT_DIR is writable");
    for name in [
        "libhailort.so".into(),
        format!("libhailort.so.{}", sdk.version),
    ] {
        std::os::unix::fs::symlink(&sdk.library, links.join(name)).expect("OUT_DIR is writable");
    }
    println!("cargo::rustc-link-search=native={}", links.display());
    println!("cargo::rustc-link-lib=dylib=hailort");
    println!("cargo::rerun-if-changed={}", sdk.library.display());
    println!(
        "cargo::metadata=lib_dir={}",
        sdk.library.with_file_name("").display()
    );
}
