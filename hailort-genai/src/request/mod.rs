//! What to ask.

mod chat;
mod message;
mod options;
mod tool;

use std::time::Duration;

pub use chat::Chat;
pub use message::{Message, Part, Role};
pub(crate) use options::Options;
pub use tool::{Tool, ToolCall};

use crate::{Canceller, Error, Fit, Image, Result, Snapshot};

/// A whole conversation, and how to answer it.
///
/// A `&str`, a [`Message`], a `Vec<Message>` or a [`&Chat`](Chat) is a request as it stands. An
/// option that is not set keeps the model's own default. Options are checked when the request is
/// given to a model.
///
/// ```
/// # use hailort_genai::{Llm, Request, sim::Simulator};
/// # let sim = Simulator::builder().reply("Paris. It lies on the Seine.").start()?;
/// # let llm = Llm::load(&sim.open()?, "qwen2.5:1.5b")?;
/// let request = Request::user("What is the capital of France?")
///     .system("Be brief.")
///     .temperature(0.0)
///     .max_tokens(32)
///     .stop(".");
/// assert_eq!(llm.generate(request)?.reply()?.text, "Paris");
/// # Ok::<(), hailort_genai::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Request {
    pub(crate) chat: Chat,
    pub(crate) raw: Option<String>,
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) options: Options,
}

impl Request {
    /// A request of one message from the user.
    pub fn user(text: impl Into<String>) -> Self {
        Message::user(text).into()
    }

    /// Text that goes to the model as it is, with no template, and with its control tokens live.
    /// Never put a stranger's text in it. For a VLM, it needs one `<|image_pad|>` for each
    /// [`image`](Self::image) and one `<|video_pad|>` for each [`video`](Self::video).
    pub fn raw(prompt: impl Into<String>) -> Self {
        Self {
            raw: Some(prompt.into()),
            ..Self::default()
        }
    }

    /// Sets the system message.
    pub fn system(mut self, text: impl Into<String>) -> Self {
        self.chat = self.chat.system(text);
        self
    }

    /// Offers the model a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.chat.tools.push(tool);
        self
    }

    /// Adds a picture to the last user message, as [`Message::image`] does. It may be a
    /// `Picture`, which is fitted to the model, or a [`Frame`](crate::Frame) of the model's shape.
    pub fn image(self, image: impl Into<Image>) -> Self {
        self.attach(Part::Image(image.into()))
    }

    /// Adds the frames of a video to the last user message.
    pub fn video(self, frames: impl IntoIterator<Item = impl Into<Image>>) -> Self {
        self.attach(Part::Video(frames.into_iter().map(Into::into).collect()))
    }

    fn attach(mut self, part: Part) -> Self {
        match self
            .chat
            .messages
            .last_mut()
            .filter(|last| last.role == Role::User)
        {
            Some(last) => last.attach(part),
            None => self.chat.push(Message::new(Role::User, [part])),
        }
        self
    }

    /// Sets how pictures are fitted to the model's frame.
    pub fn fit(mut self, fit: Fit) -> Self {
        self.options.fit = fit;
        self
    }

    /// Starts from a snapshot, whose text is not sent again. Its messages and tools go in front
    /// of the request's, unless the request already starts with them.
    pub fn snapshot(mut self, snapshot: &Snapshot) -> Self {
        self.snapshot = Some(snapshot.clone());
        self
    }

    /// Caps the reply, its reasoning included. It is always capped at the room left in the context.
    pub fn max_tokens(mut self, tokens: usize) -> Self {
        self.options.max_tokens = Some(tokens);
        self
    }

    /// Sets how random the reply is. 0 means greedy decoding.
    pub fn temperature(mut self, temperature: f32) -> Self {
        self.options.temperature = Some(temperature);
        self
    }

    /// Samples from the likeliest tokens that add up to this probability, from 0 to 1.
    pub fn top_p(mut self, probability: f32) -> Self {
        self.options.top_p = Some(probability);
        self
    }

    /// Samples from this many of the likeliest tokens, from 1 to 100,000.
    pub fn top_k(mut self, tokens: u32) -> Self {
        self.options.top_k = Some(tokens);
        self
    }

    /// Makes tokens that were already generated less likely: 1 is off, and less than 1 rewards
    /// them. HailoRT calls this `frequency_penalty`, though OpenAI's option of that name differs.
    #[doc(alias = "frequency_penalty")]
    pub fn repetition_penalty(mut self, penalty: f32) -> Self {
        self.options.repetition_penalty = Some(penalty);
        self
    }

    /// Chooses sampling or greedy decoding. Setting a temperature above 0, `top_p` or `top_k`
    /// implies sampling.
    pub fn do_sample(mut self, sample: bool) -> Self {
        self.options.do_sample = Some(sample);
        self
    }

    /// Seeds the sampling. For the same reply every time, also use [`fresh`](Self::fresh).
    pub fn seed(mut self, seed: u32) -> Self {
        self.options.seed = Some(seed);
        self
    }

    /// Ends the answer before this text, however it is cut into tokens. Reasoning and tool calls
    /// are not searched. There may be 64 of these, of up to 256 bytes each.
    pub fn stop(mut self, text: impl Into<String>) -> Self {
        self.options.stops.push(text.into());
        self
    }

    /// Switches Qwen3's reasoning on or off. DeepSeek cannot do without, and refuses `false`.
    pub fn thinking(mut self, think: bool) -> Self {
        self.options.thinking = Some(think);
        self
    }

    /// Whether a reply that loops is ended with [`Finish::Repetition`](crate::Finish::Repetition).
    /// By default it is.
    pub fn stop_on_repetition(mut self, stop: bool) -> Self {
        self.options.allow_repetition = !stop;
        self
    }

    /// Sends the whole conversation, even if the device holds the start of it. The model sees the
    /// same text either way; only the repetition penalty's memory can differ.
    pub fn fresh(mut self) -> Self {
        self.options.fresh = true;
        self
    }

    /// Gives the whole request a deadline, which covers its time in the queue and any load.
    #[doc(alias = "deadline")]
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.timeout = Some(limit);
        self
    }

    /// Lets the canceller end this request, with [`Finish::Cancelled`](crate::Finish::Cancelled).
    pub fn canceller(mut self, canceller: &Canceller) -> Self {
        self.options.canceller = Some(canceller.clone());
        self
    }

    /// Checks all that can be checked with no model, as `generate` does. Call it to refuse a bad
    /// option before spending a minute on a load.
    pub fn validate(&self) -> Result<()> {
        self.clone().checked().map(drop)
    }

    /// Checks what needs no model, and puts a snapshot's messages in front.
    pub(crate) fn checked(mut self) -> Result<Self> {
        self.options.check()?;
        if let Some(start) = self.snapshot.as_ref().map(Snapshot::chat) {
            if !self.chat.messages.starts_with(&start.messages) {
                self.chat
                    .messages
                    .splice(..0, start.messages.iter().cloned());
            }
            if !self.chat.tools.starts_with(&start.tools) {
                self.chat.tools.splice(..0, start.tools.iter().cloned());
            }
        }
        let has_text = self.chat.parts().any(|part| matches!(part, Part::Text(_)));
        match &self.raw {
            Some(raw) if raw.is_empty() => return Err(Error::invalid("the raw prompt is empty")),
            Some(_) if has_text || !self.chat.tools.is_empty() => {
                return Err(Error::invalid(
                    "a raw request has no template to place a system message, tools or a snapshot; \
                     write them into its text",
                ));
            }
            None if self.chat.messages.is_empty() => {
                return Err(Error::invalid("it has no messages"));
            }
            _ => {}
        }
        if self.chat.videos().any(<[Image]>::is_empty) {
            return Err(Error::invalid("a video has no frames"));
        }
        self.chat.tools.iter().try_for_each(Tool::check)?;
        let mut calls = self
            .chat
            .messages
            .iter()
            .flat_map(|message| &message.tool_calls);
        calls.try_for_each(|call| tool::check_name(&call.name))?;
        Ok(self)
    }
}

impl From<Chat> for Request {
    fn from(chat: Chat) -> Self {
        Self {
            chat,
            ..Self::default()
        }
    }
}

impl From<&Chat> for Request {
    fn from(chat: &Chat) -> Self {
        chat.clone().into()
    }
}

impl From<&Request> for Request {
    fn from(request: &Request) -> Self {
        request.clone()
    }
}

impl From<Vec<Message>> for Request {
    fn from(messages: Vec<Message>) -> Self {
        Chat::from(messages).into()
    }
}

impl From<Message> for Request {
    fn from(message: Message) -> Self {
        vec![message].into()
    }
}

impl From<&str> for Request {
    fn from(text: &str) -> Self {
        Self::user(text)
    }
}

impl From<String> for Request {
    fn from(text: String) -> Self {
        Self::user(text)
    }
}

impl From<&String> for Request {
    fn from(text: &String) -> Self {
        Self::user(text)
    }
}
