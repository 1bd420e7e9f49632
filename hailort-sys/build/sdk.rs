//! Where an SDK is, and which release it is.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let numbers: Option<Vec<u32>> = text.split('.').map(|n| n.parse().ok()).collect();
        let [major, minor, patch] = numbers?[..] else {
            return None;
        };
        Some(Self(major, minor, patch))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

pub struct Sdk {
    pub include: PathBuf,
    pub library: PathBuf,
    pub version: Version,
}

impl Sdk {
    /// The version is taken from the library's file name, since the headers state none.
    fn at(include: &Path, lib_dir: &Path) -> Option<Self> {
        let versioned = |library: PathBuf| {
            let numbers = library
                .file_name()?
                .to_str()?
                .strip_prefix("libhailort.so.")?;
            Some((Version::parse(numbers)?, library))
        };
        // Where an upgrade has left two libraries, the link says which one the headers are for.
        let linked = lib_dir
            .join("libhailort.so")
            .canonicalize()
            .ok()
            .and_then(versioned);
        let (version, library) = linked.or_else(|| {
            let files = fs::read_dir(lib_dir.canonicalize().ok()?).ok()?;
            files
                .flatten()
                .filter_map(|file| versioned(file.path()))
                .max()
        })?;
        let include = include.canonicalize().ok()?;
        include.join("hailo/hailort.h").is_file().then_some(Self {
            include,
            library,
            version,
        })
    }

    pub fn supported(self) -> Result<Self, String> {
        let found = format!("{} is HailoRT {}", self.library.display(), self.version);
        let otherwise =
            "To go on with no hardware, turn on the feature `sim` and set HAILORT_STANDIN=1.";
        if self.version.0 < 5 {
            Err(format!(
                "{found}. HailoRT 4 serves the Hailo-8 and Hailo-8L (the AI Kit and the first AI \
                 HAT+), which cannot run LLMs. This crate needs a Hailo-10H (the AI HAT+ 2) and \
                 HailoRT 5.1.1 or later: `sudo apt install hailo-h10-all`. {otherwise}"
            ))
        } else if self.version < Version(5, 1, 1) {
            Err(format!(
                "{found}, and this crate needs 5.1.1 or later. Upgrade it. {otherwise}"
            ))
        } else {
            Ok(self)
        }
    }
}

/// A search that remembers where it has looked.
#[derive(Default)]
pub struct Search(Vec<String>);

impl Search {
    pub fn prefix(&mut self, prefix: &Path) -> Option<Sdk> {
        self.0.push(prefix.display().to_string());
        let multiarch = format!("lib/{}-linux-gnu", env::var("CARGO_CFG_TARGET_ARCH").ok()?);
        let folders = ["lib", &multiarch, "lib64"];
        folders
            .iter()
            .find_map(|lib| Sdk::at(&prefix.join("include"), &prefix.join(lib)))
    }

    /// pkg-config itself declines to answer for the host in a cross-build.
    pub fn pkg_config(&mut self) -> Option<Sdk> {
        self.0.push("pkg-config's `hailort`".into());
        let found = pkg_config::Config::new()
            .cargo_metadata(false)
            .probe("hailort")
            .ok()?;
        let mut includes = found.include_paths.iter();
        includes.find_map(|include| {
            found
                .link_paths
                .iter()
                .find_map(|lib| Sdk::at(include, lib))
        })
    }

    pub fn system(&mut self) -> Option<Sdk> {
        ["/usr", "/usr/local", "/opt/hailo"]
            .iter()
            .find_map(|prefix| self.prefix(prefix.as_ref()))
    }

    pub fn places(&self) -> String {
        self.0.join(", ")
    }
}
