//! A client that sends what libhailort would, and also what it would refuse to.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::Duration;

use hailort_sim::wire::genai::*;
use hailort_sim::wire::{Message, Versioned, status};
use hailort_sim::{Config, Prompt, Release, Simulator, TraceEvent};
use serde_json::Value;

pub const QWEN: &str = "Qwen2.5-1.5B-Instruct";
pub const QWEN2_VL: &str = "Qwen2-VL-2B-Instruct";
pub const QWEN3_VL: &str = "Qwen3-VL-2B-Instruct";
/// What a request gives when the device closes the connection.
pub const CLOSED: u32 = status::COMMUNICATION_CLOSED;

/// A failure is the device's status.
pub type Result<T> = std::result::Result<T, u32>;

pub struct Device {
    pub simulator: Simulator,
    pub release: Release,
}

impl Device {
    pub fn new(script: Value) -> Self {
        Self::of(Release::V5_3, script)
    }

    pub fn of(release: Release, script: Value) -> Self {
        let mut config = Config::default();
        config.script = script.to_string().parse().unwrap();
        config.release = release;
        Self::with(config)
    }

    pub fn with(config: Config) -> Self {
        let release = config.release;
        let simulator = Simulator::start(config).unwrap();
        Self { simulator, release }
    }

    pub fn connect(&self, port: u16) -> TcpStream {
        let stream = TcpStream::connect((self.simulator.address(), port)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(120)))
            .unwrap();
        stream
    }

    pub fn llm(&self, name: &str) -> Model {
        self.load(LLM_PORT, name, "").unwrap()
    }

    pub fn vlm(&self, name: &str) -> Model {
        self.load(VLM_PORT, name, "").unwrap()
    }

    pub fn load(&self, port: u16, name: &str, lora: &str) -> Result<Model> {
        let path = self.simulator.models().join(format!("{name}.hef"));
        let mut model = Model {
            stream: self.connect(port),
            release: self.release,
            frame_len: None,
            params: Params::default(),
        };
        model.create(&path, port == VLM_PORT, lora)?;
        Ok(model)
    }

    pub fn prompt(&self) -> Prompt {
        let last = self
            .simulator
            .trace()
            .into_iter()
            .rev()
            .find_map(|event| match event {
                TraceEvent::Prompt(prompt) => Some(prompt),
                _ => None,
            });
        last.unwrap()
    }

    pub fn last_event(&self, name: &str) -> bool {
        self.simulator
            .trace()
            .iter()
            .rev()
            .take(2)
            .any(|event| event.name() == name)
    }
}

#[derive(Debug)]
pub struct Model {
    stream: TcpStream,
    release: Release,
    /// The byte count of a VLM's frames.
    pub frame_len: Option<usize>,
    /// The options of the next generation. They start as the model's defaults.
    pub params: Params,
}

fn closed(error: io::Error) -> u32 {
    assert_ne!(
        error.kind(),
        io::ErrorKind::WouldBlock,
        "the device is silent"
    );
    CLOSED
}

fn check(status: u32) -> Result<()> {
    if status == status::SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}

impl Model {
    fn send(&self, action: u32, body: &[u8]) -> Result<()> {
        write_message_as(self.release, &self.stream, action, body).map_err(closed)
    }

    fn receive(&self) -> Result<Vec<u8>> {
        Ok(read_message_as(self.release, &self.stream)
            .map_err(closed)?
            .1)
    }

    fn done(&self) -> Result<()> {
        check(Done::decode(&*self.receive()?).unwrap().status)
    }

    pub fn tell(&self, action: u32, request: &impl Message) -> Result<()> {
        self.send(action, &request.encode_to_vec())?;
        self.done()
    }

    fn call<Reply: Message + Default>(&self, action: u32, body: &[u8]) -> Result<Reply> {
        self.send(action, body)?;
        Ok(Reply::decode(&*self.receive()?).unwrap())
    }

    fn create(&mut self, path: &Path, vision: bool, lora: &str) -> Result<()> {
        if self.release >= Release::V5_3 {
            self.tell(action::ACQUIRE_CACHE, &())?;
        }
        let hef = std::fs::read(path).unwrap();
        let hash = u64::from_le_bytes(hef[12..20].try_into().unwrap());
        let (path, hash) = (path.display().to_string(), format!("{hash:x}"));
        self.tell(action::HEF_EXISTS, &HefExists { path, hash })?;

        let chunks = vec![Chunk {
            size: hef.len() as u64,
            ..Chunk::default()
        }];
        if vision {
            let request = CreateVlm {
                chunks,
                ..CreateVlm::default()
            };
            self.send(action::CREATE_VLM, &request.encode_as(self.release))?;
        } else {
            let request = CreateLlm {
                chunks,
                lora: lora.into(),
                ..CreateLlm::default()
            };
            self.send(action::CREATE_LLM, &request.encode_as(self.release))?;
        }
        self.stream.write_all(&hef).map_err(closed)?;
        self.stream.read_exact(&mut [0]).map_err(closed)?;
        if vision {
            let reply = CreateVlmReply::decode_as(self.release, &self.receive()?).unwrap();
            check(reply.status)?;
            let shape = reply.shape.unwrap();
            self.frame_len = Some((shape.width * shape.height * shape.features) as usize);
        } else {
            self.done()?;
        }
        self.params = self
            .call::<ParamsMessage>(action::DEFAULT_PARAMS, &[])?
            .params
            .unwrap();
        Ok(())
    }

    pub fn cap(&mut self, max_tokens: u32) -> &mut Self {
        self.params.max_tokens = max_tokens;
        self
    }

    fn set_params(&self) -> Result<()> {
        let params = Some(self.params.clone());
        self.tell(
            action::CREATE_GENERATOR,
            &ParamsMessage { params, status: 0 },
        )
    }

    /// Sends pictures, and then videos of these lengths, whose frames are the last of `frames`.
    pub fn send_frames(&self, frames: &[Vec<u8>], videos: &[u32]) -> Result<()> {
        self.set_params()?;
        let request = GenerateVlm {
            frames: frames.len() as u32 - videos.iter().sum::<u32>(),
            videos: videos.into(),
            embeddings: false,
        };
        self.send(action::GENERATE_VLM, &request.encode_to_vec())?;
        for frame in frames {
            // A device that has refused the frames may have closed the connection behind its reply.
            let _ = write_frame(&self.stream, frame);
        }
        self.done()
    }

    /// Sends a prompt with this many grey pictures, and gives the text of each read.
    pub fn show(&self, prompt: &str, pictures: usize) -> Result<Vec<String>> {
        self.send_frames(&vec![self.frame(128); pictures], &[])?;
        self.read_all(prompt, Vec::new())
    }

    pub fn frame(&self, grey: u8) -> Vec<u8> {
        vec![grey; self.frame_len.unwrap()]
    }

    /// Sends an LLM a prompt, and gives the text of each read.
    pub fn ask(&self, prompt: &str) -> Result<Vec<String>> {
        self.read_all(prompt, self.begin()?)
    }

    /// Begins an LLM's generation, and gives the tokens that the device had held back.
    pub fn begin(&self) -> Result<Vec<u32>> {
        self.set_params()?;
        Ok(self.call::<GenerateReply>(action::GENERATE, &[])?.held)
    }

    pub fn read_all(&self, prompt: &str, tokens: Vec<u32>) -> Result<Vec<String>> {
        let mut input = Input {
            prompt: prompt.into(),
            tokens,
        };
        let mut texts = Vec::new();
        loop {
            let request = ReadToken { input: Some(input) }.encode_as(self.release);
            let reply: ReadReply = self.call(action::READ, &request)?;
            check(reply.status)?;
            let output = reply.output.unwrap();
            texts.push(output.text);
            if reply.progress != progress::GENERATING {
                return Ok(texts);
            }
            input = Input {
                prompt: String::new(),
                tokens: vec![output.token],
            };
        }
    }

    pub fn count(&self, text: &str) -> usize {
        let request = Tokenize { text: text.into() }.encode_to_vec();
        self.call::<Tokens>(action::TOKENIZE, &request)
            .unwrap()
            .tokens
            .len()
    }

    pub fn usage(&self) -> u32 {
        self.call::<Count>(action::USAGE, &[]).unwrap().count
    }

    pub fn clear(&self) {
        self.tell(action::CLEAR, &()).unwrap();
    }

    pub fn unload(self) {
        self.tell(action::RELEASE, &()).unwrap();
    }

    pub fn save(&self) -> Vec<u8> {
        self.send(action::SAVE, &[]).unwrap();
        let saved = read_frame(&self.stream).unwrap();
        self.done().unwrap();
        saved
    }

    pub fn restore(&self, saved: &[u8]) -> Result<()> {
        self.send(action::RESTORE, &[])?;
        write_frame(&self.stream, saved).map_err(closed)?;
        self.done()
    }
}

/// Text of exactly this many tokens.
pub fn words(count: usize) -> String {
    " a".repeat(count)
}
