//! The handles through which callers use models.

mod builder;
mod loaded;
mod speech;
mod switcher;

pub use builder::ModelBuilder;
pub use loaded::{Llm, Vlm};
pub use speech::Speech2Text;
pub use switcher::Switcher;
