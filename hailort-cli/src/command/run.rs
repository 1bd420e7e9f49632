//! `run`: one question, or a chat.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hailort_genai::{Canceller, Chat, Generation, Message, Picture, Request, Role, Switcher, Vlm};
use hailort_genai_cli::{AnswerFlags, Flags, converse};

use super::models::offer_to_pull;

/// How many contexts are kept in host memory, so that a turn after a cancel or a trim is quick.
const KEPT_CONTEXTS: usize = 2;

#[derive(clap::Args)]
#[command(mut_arg("model", |flag| flag.hide(true)))]
pub struct Options {
    /// A model's name, or the path of its HEF
    #[arg(value_name = "MODEL")]
    name: PathBuf,
    /// The one thing to ask. Without it, each line of standard input is a turn
    prompt: Option<String>,
    /// A picture to go with the first question; may be repeated
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Standing instructions for the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The most tokens in a reply
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_tokens: Option<usize>,
    /// How random replies are; 0 is greedy
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    temperature: Option<f32>,
    /// Pull the model without asking, if it is not installed
    #[arg(long)]
    pull: bool,
    #[command(flatten)]
    answer: AnswerFlags,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(mut options: Options, stop: &Canceller) -> Result<()> {
    ensure!(
        options.flags.model.is_empty(),
        "`run` takes the model as its first argument, with no --model"
    );
    options.flags.model.push(options.name.clone());
    // The options and the pictures are checked first, so that a mistake does not cost a load.
    request(&options, "Hello".into()).validate()?;
    let pictures = options.image.iter().map(Picture::open);
    let pictures = pictures.collect::<Result<Vec<_>, _>>()?;
    offer_to_pull(&options.name, options.pull, &options.flags, stop)?;
    let model = Model::load(&options, stop)?;

    let answer = |chat: &Chat| {
        let request = request(&options, Request::from(&with_pictures(chat, &pictures)));
        options
            .flags
            .print(model.generate(request.canceller(stop))?)
    };
    let mut chat = options.system.iter().fold(Chat::new(), Chat::system);
    match &options.prompt {
        Some(prompt) => {
            chat.push(Message::user(prompt));
            answer(&chat).map(drop)
        }
        None => converse(chat, stop, answer),
    }
}

/// The chat, with the pictures in its first question.
fn with_pictures(chat: &Chat, pictures: &[Picture]) -> Chat {
    let mut chat = chat.clone();
    let mut messages = chat.messages.iter_mut();
    if let Some(question) = messages.find(|message| message.role == Role::User) {
        *question = pictures
            .iter()
            .cloned()
            .fold(question.clone(), Message::image);
    }
    chat
}

fn request(options: &Options, mut request: Request) -> Request {
    if let Some(tokens) = options.max_tokens {
        request = request.max_tokens(tokens);
    }
    if let Some(temperature) = options.temperature {
        request = request.temperature(temperature);
    }
    options.answer.apply(request).auto_trim(true)
}

enum Model {
    /// Pictures were given, so the model is a VLM whatever its name.
    Vlm(Vlm),
    /// The model's name decides whether it is an LLM or a VLM.
    Named(Switcher, PathBuf),
}

impl Model {
    fn load(options: &Options, stop: &Canceller) -> Result<Self> {
        let flags = &options.flags;
        flags.load(hailort_genai_cli::DEFAULT_LLM, |device, model| {
            if options.image.is_empty() {
                let builder = flags.configure(Switcher::builder()).canceller(stop);
                let switcher = builder.keep_contexts(KEPT_CONTEXTS).build(device)?;
                switcher.load(&model)?;
                Ok(Self::Named(switcher, model))
            } else {
                let builder = flags.configure(Vlm::builder()).canceller(stop);
                let vlm = builder.keep_contexts(KEPT_CONTEXTS).load(device, model)?;
                Ok(Self::Vlm(vlm))
            }
        })
    }

    fn generate(&self, request: Request) -> hailort_genai::Result<Generation> {
        match self {
            Self::Vlm(vlm) => vlm.generate(request),
            Self::Named(switcher, model) => switcher.generate(model, request),
        }
    }
}
