use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

/// Why a simulator could not start, or could not provide a model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The script could not be read.
    #[error("cannot read the simulator's script: {0}")]
    Script(String),
    /// The address is outside 127.0.0.0/8.
    #[error("the simulator listens on loopback only, and {0} is not a 127.x address")]
    NotLoopback(Ipv4Addr),
    /// The address could not be bound.
    #[error("the simulator cannot listen on {0}: {1}; try another 127.x address")]
    Listen(Ipv4Addr, io::Error),
    /// A HEF or the trace could not be written.
    #[error("the simulator cannot write {path}: {1}", path = .0.display())]
    Write(PathBuf, io::Error),
    /// The engine could not provide a model.
    #[error("cannot use the model {0}: {1}")]
    Engine(String, crate::engine::EngineError),
}
