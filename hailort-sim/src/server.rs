//! Listening, and stopping.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, JoinHandle};

use socket2::SockRef;
use tempfile::TempDir;

use crate::device::{Chip, serve_control, serve_model};
use crate::wire::{control, genai};
use crate::{Error, MODELS, Notification, Script, TraceEvent};

/// How to start a [`Simulator`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Config {
    /// The 127.x address to listen on. By default, a free one.
    pub address: Option<Ipv4Addr>,
    /// The folder to write the HEFs into. By default, a temporary one.
    pub models: Option<PathBuf>,
    /// What the device does.
    pub script: Script,
    /// A file to write the trace to as it happens, in place of keeping it in memory.
    pub trace_file: Option<PathBuf>,
}

/// A running simulated device. Dropping it closes every connection.
#[derive(Debug)]
pub struct Simulator {
    address: Ipv4Addr,
    models: PathBuf,
    chip: Arc<Chip>,
    listeners: Vec<(Arc<TcpListener>, JoinHandle<()>)>,
    _temporary: Option<TempDir>,
}

type Service = fn(&Chip, &Arc<TcpStream>);

const SERVICES: [(u16, Service); 3] = [
    (control::PORT, serve_control),
    (genai::LLM_PORT, |chip, stream| {
        serve_model(chip, stream, false)
    }),
    (genai::VLM_PORT, |chip, stream| {
        serve_model(chip, stream, true)
    }),
];

impl Simulator {
    /// Writes the HEFs and starts to serve.
    pub fn start(config: Config) -> Result<Self, Error> {
        let (address, listeners) = match config.address {
            Some(address) => (address, bind(address)?),
            None => bind_anywhere()?,
        };
        let (models, temporary) = match config.models {
            Some(folder) => (folder, None),
            None => {
                let folder = TempDir::with_prefix("hailort-sim-")
                    .map_err(|error| Error::Write(std::env::temp_dir(), error))?;
                (folder.path().to_owned(), Some(folder))
            }
        };
        write_hefs(&models)?;
        let trace_file = config
            .trace_file
            .map(|path| File::create(&path).map_err(|error| Error::Write(path, error)))
            .transpose()?;

        let chip = Arc::new(Chip::new(config.script, trace_file));
        let listeners = listeners
            .into_iter()
            .zip(SERVICES)
            .map(|(listener, (_, service))| {
                let listener = Arc::new(listener);
                let (chip, accepting) = (chip.clone(), listener.clone());
                (
                    listener,
                    thread::spawn(move || accept(&accepting, &chip, service)),
                )
            });
        Ok(Self {
            address,
            models,
            listeners: listeners.collect(),
            chip,
            _temporary: temporary,
        })
    }

    /// The address, which is the device id to give HailoRT.
    pub fn address(&self) -> Ipv4Addr {
        self.address
    }

    /// The folder that holds a HEF for each of [`MODELS`].
    pub fn models(&self) -> &Path {
        &self.models
    }

    /// What the device has seen so far. It is empty if the trace goes to a file.
    pub fn trace(&self) -> Vec<TraceEvent> {
        self.chip.trace()
    }

    /// Sends a notification to every program that has subscribed to it.
    pub fn notify(&self, notification: Notification) {
        self.chip.notify(notification);
    }

    /// Closes every connection and accepts no more, as if the device had lost power.
    pub fn unplug(&self) {
        self.chip.stop();
        for (listener, _) in &self.listeners {
            // This is what wakes a thread that is blocked in `accept`.
            let _ = SockRef::from(&**listener).shutdown(Shutdown::Both);
        }
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.unplug();
        for (_, thread) in self.listeners.drain(..) {
            let _ = thread.join();
        }
    }
}

fn bind(address: Ipv4Addr) -> Result<Vec<TcpListener>, Error> {
    if !address.is_loopback() {
        return Err(Error::NotLoopback(address));
    }
    let listeners = SERVICES
        .iter()
        .map(|(port, _)| TcpListener::bind((address, *port)));
    listeners
        .collect::<io::Result<_>>()
        .map_err(|error| Error::Listen(address, error))
}

/// The ports are fixed, so simulators that run side by side each need their own address.
fn bind_anywhere() -> Result<(Ipv4Addr, Vec<TcpListener>), Error> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    loop {
        let n = (std::process::id() << 8).wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed));
        let [_, a, b, c] = n.to_be_bytes();
        let address = Ipv4Addr::new(127, 1 + a % 254, b, c);
        match bind(address) {
            // A program that listens on every address leaves none free, so the search must end.
            Err(Error::Listen(_, error)) if error.kind() == io::ErrorKind::AddrInUse && c < 255 => {
            }
            result => return Ok((address, result?)),
        }
    }
}

/// Writes each HEF, but never over a file that is too large to be a simulated one.
fn write_hefs(folder: &Path) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|error| Error::Write(folder.into(), error))?;
    MODELS.iter().try_for_each(|model| {
        let path = model.path_in(folder);
        let written = if fs::metadata(&path).is_ok_and(|file| file.len() > 4096) {
            Err(io::Error::other(
                "a real HEF is there; give the simulator a folder of its own",
            ))
        } else {
            fs::write(&path, model.hef())
        };
        written.map_err(|error| Error::Write(path, error))
    })
}

fn accept(listener: &TcpListener, chip: &Chip, service: Service) {
    thread::scope(|scope| {
        while let Ok((stream, _)) = listener.accept() {
            let _ = stream.set_nodelay(true);
            let stream = Arc::new(stream);
            if chip.admit(&stream) {
                scope.spawn(move || service(chip, &stream));
            }
        }
    });
}
