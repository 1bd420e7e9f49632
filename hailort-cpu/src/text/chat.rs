//! A model's chat template, and the tokens that end its replies.

use serde_json::Value;

use crate::error::Result;
use crate::files::{Files, read_text};
use crate::vocabulary::Vocabulary;

#[derive(Debug)]
pub(super) struct ChatFormat {
    pub template: String,
    /// There is at least one, and the first is the one that closes a turn in the template.
    pub end_tokens: Vec<u32>,
}

impl ChatFormat {
    pub fn read(
        files: &dyn Files,
        vocabulary: &Vocabulary,
        generation: &Value,
        config: &Value,
    ) -> Result<Self> {
        let tokenizer = files.json("tokenizer_config.json")?;
        let template = with_tools(read_template(files, &tokenizer)?);
        let template = with_token_names(template, &tokenizer);

        let listed = match &generation["eos_token_id"] {
            Value::Null => &config["eos_token_id"],
            listed => listed,
        };
        let listed = listed
            .as_array()
            .map_or(std::slice::from_ref(listed), Vec::as_slice);
        let listed = listed
            .iter()
            .filter_map(|id| u32::try_from(id.as_u64()?).ok());
        let own = named_token(&tokenizer, "eos_token").and_then(|token| vocabulary.id(token));

        let (mut in_template, mut others) = (Vec::new(), Vec::new());
        for id in own.into_iter().chain(listed) {
            let list = match vocabulary.spelling(id) {
                Some(spelling) if template.contains(&spelling) => &mut in_template,
                Some(_) => &mut others,
                None => continue,
            };
            if !list.contains(&id) {
                list.push(id);
            }
        }
        let end_tokens = [in_template, others].concat();
        if end_tokens.is_empty() {
            return Err(files.missing("end token: set eos_token_id in generation_config.json"));
        }
        Ok(Self {
            template,
            end_tokens,
        })
    }
}

fn read_template(files: &dyn Files, tokenizer: &Value) -> Result<String> {
    if let Some(path) = files.get("chat_template.jinja")? {
        // Python's Jinja reads every kind of line ending as a line feed.
        return Ok(read_text(&path)?.replace("\r\n", "\n"));
    }
    let processor = files.json("chat_template.json")?;
    let template = default_template(&processor).or_else(|| default_template(tokenizer));
    template.map(String::from).ok_or_else(|| {
        files.missing(
            "chat template, in chat_template.jinja or tokenizer_config.json. Choose a model \
             that was tuned to chat, which usually has \"Instruct\" in its name",
        )
    })
}

/// A file holds either one template or a list of named ones.
fn default_template(settings: &Value) -> Option<&str> {
    match &settings["chat_template"] {
        Value::Array(named) => {
            let default = named.iter().find(|entry| entry["name"] == "default")?;
            default["template"].as_str()
        }
        template => template.as_str(),
    }
}

/// Lets a program with tools run on SmolLM2, the default model, whose template ignores them. Every
/// other model keeps its template, and so refuses tools wherever its HEF would.
fn with_tools(template: String) -> String {
    match template.contains("SmolLM") && !template.contains("tools") {
        true => format!("{}{template}", include_str!("tools.jinja")),
        false => template,
    }
}

/// Defines `bos_token` and `eos_token` inside the template, as a host cannot read them from a
/// device. Without them, some templates would not close their turns.
fn with_token_names(template: String, tokenizer: &Value) -> String {
    let mut definitions = String::new();
    for name in ["bos_token", "eos_token"] {
        if let Some(token) = named_token(tokenizer, name)
            && template.contains(name)
        {
            definitions += &format!("{{% set {name} = {} %}}", Value::from(token));
        }
    }
    definitions + &template
}

/// A token is given as its text, or as an object that holds the text.
fn named_token<'a>(tokenizer: &'a Value, name: &str) -> Option<&'a str> {
    let token = &tokenizer[name];
    token.as_str().or_else(|| token["content"].as_str())
}
