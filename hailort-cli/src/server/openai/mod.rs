//! OpenAI's protocol.

mod answer;
pub mod audio;
pub mod chat;
mod messages;
pub mod models;
mod options;
mod request;
mod tools;
