//! The requests for one model's files, and what the server's refusals mean.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::Hub;
use crate::error::{Error, Result};
use crate::names::is_plain;

const CHUNK_BYTES: usize = 1 << 18;
const LONGEST_EXPLANATION: usize = 300;

pub(super) struct Client<'a> {
    hub: &'a Hub,
    pub model: &'a str,
    agent: Agent,
}

/// What the server says of a file before it is downloaded. A mirror may say none of it.
#[derive(Default)]
pub(super) struct Metadata {
    pub absent: bool,
    pub commit: Option<String>,
    /// For a large file, this is its SHA-256.
    pub etag: Option<String>,
    pub size: Option<u64>,
}

/// The bytes of a file, as they arrive.
pub(super) struct Transfer {
    /// Whether they start at the offset that was asked for, and not at the file's start.
    pub resumed: bool,
    chunks: Receiver<io::Result<Vec<u8>>>,
    timeout: Duration,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub, model: &'a str) -> Self {
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds far faster than aws-lc"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider.into());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .user_agent(concat!("hailort-cpu/", env!("CARGO_PKG_VERSION")));
        Self {
            hub,
            model,
            agent: config.build().into(),
        }
    }

    /// A refusal is left for [`get`](Self::get) to report, since only a GET's answer explains it.
    pub fn metadata(&self, commit: &str, file: &str) -> Result<Metadata> {
        let request = self.prepare(self.agent.head(self.url(commit, file)));
        // The headers are on the first answer, which for a large file redirects to another host.
        let config = request.config().max_redirects(0);
        let request = config.timeout_global(Some(self.hub.timeout)).build();
        let response = request.call().map_err(|error| self.unreachable(error))?;

        let status = response.status();
        let plain = |name| {
            let value = header(&response, name)?;
            let value = value.trim_start_matches("W/").trim_matches('"');
            is_plain(value).then(|| value.to_owned())
        };
        let (etag, size) = if status.is_redirection() {
            (plain("x-linked-etag"), plain("x-linked-size"))
        } else if status.is_success() {
            (plain("etag"), plain("content-length"))
        } else {
            return Ok(Metadata {
                absent: header(&response, "x-error-code") == Some("EntryNotFound"),
                ..Metadata::default()
            });
        };
        Ok(Metadata {
            absent: false,
            commit: plain("x-repo-commit"),
            etag,
            size: size.and_then(|size| size.parse().ok()),
        })
    }

    /// Starts to download a file from `offset`, or gives `None` if the model has no such file.
    pub fn get(&self, commit: &str, file: &str, offset: u64) -> Result<Option<Transfer>> {
        let mut request = self.prepare(self.agent.get(self.url(commit, file)));
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        // ureq can limit the time of a whole download, but not of a silence within it. So another
        // thread reads, and this one stops waiting for it.
        let timeout = self.hub.timeout;
        let (answer, answered) = mpsc::channel();
        thread::spawn(move || answer.send(request.call()));
        let (head, body) = answered
            .recv_timeout(timeout)
            .map_err(|_| self.unreachable(silence(timeout)))?
            .map_err(|error| self.unreachable(error))?
            .into_parts();
        let transfer = Transfer::start(body, head.status == StatusCode::PARTIAL_CONTENT, timeout);
        if head.status.is_success() {
            return Ok(Some(transfer));
        }
        // Every model has a config.json, so without that file there is no such model.
        if head.status == StatusCode::NOT_FOUND && file != "config.json" {
            return Ok(None);
        }
        Err(self.refusal(file, Response::from_parts(head, transfer)))
    }

    fn url(&self, commit: &str, file: &str) -> String {
        let Self { hub, model, .. } = self;
        format!("{}/{model}/resolve/{commit}/{file}", hub.endpoint)
    }

    fn prepare(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        let request = request.header("accept-encoding", "identity");
        match &self.hub.token {
            Some(token) => request.header("authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn unreachable(&self, cause: impl ToString) -> Error {
        Error::Unreachable {
            endpoint: self.hub.endpoint.clone(),
            model: self.model.into(),
            cause: cause.to_string(),
        }
    }

    fn refusal(&self, file: &str, response: Response<Transfer>) -> Error {
        let status = response.status();
        let explanation = match header(&response, "x-error-message") {
            Some(message) => message.to_owned(),
            None => {
                let start = response.body().next_chunk().ok().flatten();
                String::from_utf8_lossy(&start.unwrap_or_default()).into_owned()
            }
        };
        let printable = explanation.chars().filter(|c| !c.is_control());
        let explanation: String = printable.take(LONGEST_EXPLANATION).collect();
        let answer = if explanation.is_empty() {
            format!("HTTP {status}")
        } else {
            format!("HTTP {status}: {explanation}")
        };

        let (endpoint, model) = (self.hub.endpoint.clone(), self.model.to_owned());
        match (header(&response, "x-error-code"), status.as_u16()) {
            (Some("GatedRepo"), _) => Error::Gated {
                endpoint,
                model,
                answer,
            },
            (_, 401 | 403 | 404) => Error::NotFound {
                endpoint,
                model,
                answer,
            },
            _ => Error::Refused {
                endpoint,
                file: format!("{model}/{file}"),
                answer,
            },
        }
    }
}

impl Transfer {
    fn start(body: Body, resumed: bool, timeout: Duration) -> Self {
        let (sender, chunks) = mpsc::sync_channel(4);
        thread::spawn(move || {
            let (mut reader, mut buffer) = (body.into_reader(), vec![0; CHUNK_BYTES]);
            loop {
                let chunk = reader.read(&mut buffer).map(|len| buffer[..len].to_vec());
                let more = chunk.as_ref().is_ok_and(|bytes| !bytes.is_empty());
                if sender.send(chunk).is_err() || !more {
                    break;
                }
            }
        });
        Self {
            resumed,
            chunks,
            timeout,
        }
    }

    /// The next bytes, or `None` at the end of the file.
    pub fn next_chunk(&self) -> io::Result<Option<Vec<u8>>> {
        let chunk = self.chunks.recv_timeout(self.timeout);
        let bytes = chunk.map_err(|_| silence(self.timeout))??;
        Ok((!bytes.is_empty()).then_some(bytes))
    }
}

fn header<'r, B>(response: &'r Response<B>, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn silence(timeout: Duration) -> io::Error {
    let message = format!("the server sent nothing for {} s", timeout.as_secs());
    io::Error::new(io::ErrorKind::TimedOut, message)
}
