//! A server on loopback that answers as Hugging Face does, for one model.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const MODEL: &str = "Qwen/Qwen2.5-1.5B-Instruct";
pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const TOKEN: &str = "hf_test";
/// A download that fails does so after this many bytes of the weights.
pub const BYTES_BEFORE_FAULT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Behaviour {
    Normal,
    Gated,
    Overloaded,
    /// It closes the connection inside the weights.
    Cut,
    /// As `Cut`, but like a simple mirror it gives no length, hash or commit.
    CutWithoutHeaders,
    /// It stops sending inside the weights.
    Stalled,
    /// It changes one byte of the weights.
    Corrupt,
}

pub struct MockHub {
    pub url: String,
    state: Arc<State>,
}

struct State {
    folder: TempDir,
    behaviour: Mutex<Behaviour>,
    requests: Mutex<Vec<String>>,
}

impl MockHub {
    pub fn start(folder: TempDir, behaviour: Behaviour) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(State {
            folder,
            behaviour: behaviour.into(),
            requests: Mutex::default(),
        });
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let state = shared.clone();
                thread::spawn(move || state.serve(&stream.unwrap()));
            }
        });
        Self { url, state }
    }

    pub fn behave(&self, behaviour: Behaviour) {
        *self.state.behaviour.lock().unwrap() = behaviour;
    }

    /// The requests since the last call, with their headers.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.requests.lock().unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.state.folder.path()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    let hash = Sha256::digest(bytes);
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl State {
    fn serve(&self, mut stream: &TcpStream) {
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let request = lines.join("\n");
        self.requests.lock().unwrap().push(request.clone());

        let behaviour = *self.behaviour.lock().unwrap();
        let (head, body) = self.answer(&request, behaviour);
        let _ = write!(stream, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n");
        if request.starts_with("GET") {
            let _ = stream.write_all(&body);
        }
        if behaviour == Behaviour::Stalled {
            let _ = stream.read(&mut [0]);
        }
    }

    /// The status with the headers, and the body.
    fn answer(&self, request: &str, behaviour: Behaviour) -> (String, Vec<u8>) {
        let refuse = |status: &str, code: &str| {
            let head = format!("{status}\r\nx-error-code: {code}\r\ncontent-length: 3");
            (head, b"No.".into())
        };
        let path = request.split(' ').nth(1).unwrap();
        let stored = path.starts_with("/storage/");
        if !stored && !path.starts_with(&format!("/{MODEL}/resolve/")) {
            return refuse("401 Unauthorized", "RepoNotFound");
        }
        if behaviour == Behaviour::Gated && !request.contains(&format!("Bearer {TOKEN}")) {
            return refuse("401 Unauthorized", "GatedRepo");
        }
        if behaviour == Behaviour::Overloaded {
            return refuse("503 Service Unavailable", "");
        }
        let file = path.rsplit('/').next().unwrap();
        let Ok(mut body) = fs::read(self.folder.path().join(file)) else {
            return refuse("404 Not Found", "EntryNotFound");
        };
        let (hash, size, weights) = (sha256(&body), body.len(), file.ends_with(".safetensors"));

        if behaviour == Behaviour::CutWithoutHeaders {
            body.truncate(if weights { BYTES_BEFORE_FAULT } else { size });
            return ("200 OK".into(), body);
        }
        let commit = format!("x-repo-commit: {COMMIT}");
        if !weights {
            let etag = &hash[..40];
            let head = format!("200 OK\r\n{commit}\r\netag: \"{etag}\"\r\ncontent-length: {size}");
            return (head, body);
        }
        if !stored {
            let head = format!(
                "302 Found\r\n{commit}\r\nx-linked-etag: \"{hash}\"\r\nx-linked-size: {size}\r\n\
                 location: /storage/{file}\r\ncontent-length: 0"
            );
            return (head, Vec::new());
        }
        let mut status = "200 OK";
        if let Some((_, range)) = request.split_once("range: bytes=") {
            body.drain(..range.split('-').next().unwrap().parse::<usize>().unwrap());
            status = "206 Partial Content";
        }
        let head = format!("{status}\r\ncontent-length: {}", body.len());
        match behaviour {
            Behaviour::Cut | Behaviour::Stalled => body.truncate(BYTES_BEFORE_FAULT),
            Behaviour::Corrupt => *body.last_mut().unwrap() ^= 1,
            _ => {}
        }
        (head, body)
    }
}
