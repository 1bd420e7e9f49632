//! What the operating system shows about HailoRT and its devices.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::{Version, native};

/// Hailo's vendor id, as `/sys` shows it.
const PCI_VENDOR: &str = "0x1e60";

/// A process that has a Hailo device node open.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// Its process id.
    pub pid: u32,
    /// Its command's name.
    pub name: String,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pid {})", self.name, self.pid)
    }
}

/// The state of HailoRT on this machine, as far as it shows without opening a device.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Host {
    /// The version of the libhailort that is running, or that the stand-in copies.
    pub library: Version,
    /// Whether the stand-in is linked in place of libhailort.
    pub stand_in: bool,
    /// The name and version of each loaded Hailo kernel module.
    pub drivers: Vec<(String, String)>,
    /// The device nodes.
    pub nodes: Vec<PathBuf>,
    /// The processes that have a node open. Only root sees those of other users.
    pub holders: Vec<Holder>,
}

impl Host {
    /// Looks at the library, `/sys`, `/dev` and `/proc`.
    pub fn inspect() -> Self {
        let driver = |module: PathBuf| {
            let name = name(&module)
                .filter(|name| name.starts_with("hailo"))?
                .to_owned();
            Some((name, first_line(&module.join("version"))))
        };
        Self {
            library: native::library_version(),
            stand_in: native::STANDIN,
            drivers: entries("/sys/module".as_ref()).filter_map(driver).collect(),
            nodes: entries("/dev".as_ref())
                .filter(|path| is_node(path))
                .collect(),
            holders: holders(),
        }
    }
}

pub(super) fn holders() -> Vec<Holder> {
    holders_in("/proc".as_ref())
}

pub(super) fn this_process() -> Holder {
    Holder {
        pid: std::process::id(),
        name: first_line("/proc/self/comm".as_ref()),
    }
}

/// Whether a Hailo is on the PCIe bus and its node is yet to come, as while its firmware loads.
pub(super) fn is_booting() -> bool {
    is_booting_in("/sys/bus/pci/devices".as_ref(), entries("/dev".as_ref()))
}

fn is_booting_in(bus: &Path, mut nodes: impl Iterator<Item = PathBuf>) -> bool {
    entries(bus).any(|device| first_line(&device.join("vendor")) == PCI_VENDOR)
        && !nodes.any(|path| is_node(&path))
}

fn holders_in(proc: &Path) -> Vec<Holder> {
    let holder = |process: PathBuf| {
        let pid = name(&process)?.parse().ok()?;
        let mut files = entries(&process.join("fd")).filter_map(|fd| fs::read_link(fd).ok());
        files.any(|file| is_node(&file)).then(|| Holder {
            pid,
            name: first_line(&process.join("comm")),
        })
    };
    entries(proc).filter_map(holder).collect()
}

/// The node is `/dev/hailo0` up to HailoRT 5.2, and `/dev/h1x-0` from 5.3.
fn is_node(path: &Path) -> bool {
    path.to_str()
        .is_some_and(|path| path.starts_with("/dev/hailo") || path.starts_with("/dev/h1x"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

fn name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

fn first_line(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_booting_while_it_is_on_the_bus_with_no_node() {
        let bus = tempfile::tempdir().unwrap();
        let booting = |node: &str| is_booting_in(bus.path(), [PathBuf::from(node)].into_iter());
        for (address, vendor, expected) in [("0001", "0x1de4\n", false), ("0002", "0x1e60\n", true)]
        {
            fs::create_dir(bus.path().join(address)).unwrap();
            fs::write(bus.path().join(address).join("vendor"), vendor).unwrap();
            assert_eq!(booting("/dev/null"), expected);
        }
        assert!(!booting("/dev/h1x-0") && !booting("/dev/hailo0"));
    }

    #[test]
    fn a_holder_is_a_process_with_a_node_open() {
        let proc = tempfile::tempdir().unwrap();
        for (pid, command, file) in [
            ("7", "hailo-ollama\n", "/dev/h1x-0"),
            ("8", "sh\n", "/dev/null"),
        ] {
            let process = proc.path().join(pid);
            fs::create_dir_all(process.join("fd")).unwrap();
            fs::write(process.join("comm"), command).unwrap();
            std::os::unix::fs::symlink(file, process.join("fd/3")).unwrap();
        }
        let holders = holders_in(proc.path());
        let status = crate::Status::OutOfPhysicalDevices;
        let error = crate::Error::DeviceBusy {
            status,
            waited: Default::default(),
            holders,
        };
        assert!(
            error
                .to_string()
                .contains("in use by hailo-ollama (pid 7), and"),
            "{error}"
        );
    }
}
