//! The `hailort-genai` command.

fn main() {}
