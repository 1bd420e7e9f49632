//! The handles through which callers use models.

mod builder;
mod loaded;
mod switcher;

pub use builder::ModelBuilder;
pub use loaded::{Llm, Vlm};
pub use switcher::Switcher;
