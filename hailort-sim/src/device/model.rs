//! A loaded model: the device's own bookkeeping, quirks included.

use std::collections::VecDeque;
use std::mem::take;

use super::Chip;
use super::context::Context;
use super::generation::{Failure, Generation, PUBLISHED_FRAME_TOKENS};
use super::tokenizer::{Vocabulary, spell, tokenize};
use crate::wire::genai::{Input, Output, Params, ReadReply, progress};
use crate::wire::status;
use crate::{Model, Prompt, Sampling, Token, TraceEvent};

pub(super) struct Loaded<'a> {
    chip: &'a Chip,
    pub model: &'static Model,
    pub vocabulary: Vocabulary,
    pub context: Context,
    pub params: Params,
    pub stops: Vec<Vec<Token>>,
    pub recovery: Vec<Token>,
    /// Frames that wait for a prompt. Only a successful prefill takes them, not a clear.
    pub frames: Vec<Vec<u8>>,
    pub videos: Vec<Vec<Vec<u8>>>,
    pub turn: Turn,
}

/// What is forgotten at the start of each generation.
#[derive(Default)]
pub(super) struct Turn {
    pub abort: bool,
    generation: Option<Generation>,
    generated: Vec<Token>,
    /// Bytes that do not yet decode without U+FFFD.
    undecoded: Vec<u8>,
    /// The recovery tokens that are still to be read, and the progress that the last one carries.
    recovering: (VecDeque<Token>, u32),
    /// Where the prompt's `<think>` would have been in the cache.
    think_at: Option<usize>,
}

impl<'a> Loaded<'a> {
    pub fn new(chip: &'a Chip, model: &'static Model) -> Self {
        let ends = model.family.end_tokens;
        Self {
            chip,
            model,
            vocabulary: Vocabulary::default(),
            context: Context::default(),
            params: Params {
                temperature: 0.7,
                top_p: 0.8,
                top_k: 20,
                frequency_penalty: 1.1,
                max_tokens: 1024,
                do_sample: true,
                seed: u32::MAX,
            },
            stops: ends.iter().map(|end| tokenize(end)).collect(),
            recovery: tokenize(ends[0]),
            frames: Vec::new(),
            videos: Vec::new(),
            turn: Turn::default(),
        }
    }

    pub fn capacity(&self) -> u32 {
        self.chip
            .script
            .context
            .map_or(2048, |tokens| tokens.try_into().unwrap_or(u32::MAX))
    }

    pub fn frame_tokens(&self) -> u32 {
        self.chip
            .script
            .frame_tokens
            .unwrap_or(PUBLISHED_FRAME_TOKENS)
            .min(1 << 20) as u32
    }

    /// Begins a generation, and gives up the tokens that were held back from the last one.
    pub fn begin(&mut self) -> Vec<Token> {
        self.turn = Turn::default();
        take(&mut self.context.held)
    }

    pub fn clear(&mut self) {
        self.begin();
        self.context.cache.clear();
    }

    pub fn read(&mut self, input: Input) -> Result<ReadReply, Failure> {
        let (recovering, last_progress) = &mut self.turn.recovering;
        let (token, progress) = match recovering.pop_front() {
            Some(token) if recovering.is_empty() => (Some(token), *last_progress),
            Some(token) => (Some(token), progress::GENERATING),
            None => self.generate(input)?,
        };
        let output = match token {
            Some(token) => Output {
                text: self.decode(&token),
                token: self.vocabulary.id(&token),
            },
            None => Output {
                text: String::new(),
                token: u32::MAX,
            },
        };
        // An overflow is reported here and nowhere else, and libhailort only logs it.
        let context_full = self.context.cache.len() >= self.capacity() as usize;
        Ok(ReadReply {
            output: Some(output),
            progress,
            status: status::SUCCESS,
            context_full,
        })
    }

    fn generate(&mut self, input: Input) -> Result<(Option<Token>, u32), Failure> {
        self.context
            .cache
            .extend(self.vocabulary.tokens(&input.tokens));
        if !input.prompt.is_empty() {
            self.prefill(input.prompt)?;
        }
        let generation = self.turn.generation.as_mut();
        let generation = generation.ok_or(Failure::Status(status::INVALID_OPERATION))?;
        let token = generation.next(self.chip)?;
        self.turn.generated.push(token.clone());

        let progress = if generation.count >= self.params.max_tokens as usize {
            progress::CAPPED
        } else if self
            .stops
            .iter()
            .any(|s| !s.is_empty() && self.turn.generated.ends_with(s))
        {
            progress::ENDED
        } else if self.turn.abort {
            progress::ABORTED
        } else {
            return Ok((Some(token), progress::GENERATING));
        };
        Ok(self.finish(token, progress))
    }

    fn prefill(&mut self, text: String) -> Result<(), Failure> {
        let mut tokens = self.expand_frames(tokenize(&text))?;
        let count = tokens.len();
        let think = tokens.iter().position(|token| token.0 == b"<think>");
        if let Some(at) = think.filter(|_| self.model.family.reasons) {
            tokens.remove(at);
            self.turn.think_at = Some(self.context.cache.len() + at);
        }
        self.context.cache.extend(tokens);

        let frames = [take(&mut self.frames), take(&mut self.videos).concat()].concat();
        let Params {
            temperature,
            top_p,
            top_k,
            frequency_penalty,
            do_sample,
            seed,
            max_tokens,
        } = self.params;
        let prompt = Prompt {
            text,
            tokens: count,
            frames: frames.iter().map(Vec::len).collect(),
            colors: frames.iter().map(|frame| mean_color(frame)).collect(),
            context: self.context.text(),
            sampling: Sampling {
                temperature,
                top_p,
                top_k,
                frequency_penalty,
                max_generated_tokens: max_tokens,
                do_sample,
                seed,
            },
        };
        self.turn.generation = Some(Generation::new(self.chip, self.model, &prompt));
        self.chip.record(TraceEvent::Prompt(prompt));
        Ok(())
    }

    /// Gives each placeholder the tokens of the next frame or video in the queue.
    fn expand_frames(&self, tokens: Vec<Token>) -> Result<Vec<Token>, Failure> {
        if self.model.vision.is_none() {
            return Ok(tokens);
        }
        let cost = self.frame_tokens() as usize;
        let mut images = self.frames.iter().map(|_| cost);
        let mut videos = self
            .videos
            .iter()
            .map(|video| video.len().div_ceil(2) * cost);
        let mut expanded = Vec::new();
        for token in tokens {
            let cost = match &token.0[..] {
                b"<|image_pad|>" => images.next(),
                b"<|video_pad|>" => videos.next(),
                _ => Some(1),
            };
            let end = expanded.len() + cost.ok_or(Failure::Status(status::INVALID_ARGUMENT))?;
            expanded.push(token);
            expanded.resize(end, "".into());
        }
        if images.next().or(videos.next()).is_some() || !self.frames_fit() {
            return Err(Failure::Status(status::INVALID_OPERATION));
        }
        Ok(expanded)
    }

    /// Only the byte count of a frame is checked.
    pub fn frames_fit(&self) -> bool {
        let Some(shape) = self.model.vision else {
            return false;
        };
        let mut all = self.frames.iter().chain(self.videos.iter().flatten());
        (shape.many_frames || self.frames.len() <= 1)
            && all.all(|frame| frame.len() == (shape.width * shape.height * 3) as usize)
    }

    fn finish(&mut self, last: Token, progress: u32) -> (Option<Token>, u32) {
        self.turn.undecoded.clear();
        if let Some(think_at) = self.turn.think_at {
            self.context.cache.truncate(think_at);
            let before_last = &self.turn.generated[..self.turn.generated.len() - 1];
            let answer = before_last
                .iter()
                .skip_while(|token| token.0 != b"</think>")
                .skip(1);
            self.context.held.extend(answer.cloned());
        }
        if self.params.max_tokens == 0 {
            return (None, progress);
        }
        self.context.held.push(last.clone());
        if progress == progress::ENDED || self.recovery.is_empty() {
            return (Some(last), progress);
        }
        self.context.held.extend(self.recovery.clone());
        self.turn.recovering = (self.recovery.clone().into(), progress);
        (Some(last), progress::GENERATING)
    }

    /// Text waits for as long as it decodes with U+FFFD, which after a bad byte is for ever.
    fn decode(&mut self, token: &Token) -> String {
        self.turn.undecoded.extend(&token.0);
        let text = spell(&[self.turn.undecoded.as_slice().into()]);
        if text.contains(char::REPLACEMENT_CHARACTER) {
            return String::new();
        }
        self.turn.undecoded.clear();
        text
    }
}

fn mean_color(frame: &[u8]) -> [u8; 3] {
    let pixels = (frame.len() / 3).max(1);
    let mut sums = [pixels / 2; 3];
    for pixel in frame.chunks_exact(3) {
        sums = [
            sums[0] + pixel[0] as usize,
            sums[1] + pixel[1] as usize,
            sums[2] + pixel[2] as usize,
        ];
    }
    sums.map(|sum| (sum / pixels) as u8)
}
