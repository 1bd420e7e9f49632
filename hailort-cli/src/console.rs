//! Writing to standard output and standard error.
//!
//! Unlike `println!`, these functions do not panic on a closed pipe. On a terminal they show
//! control characters as text, so that a model's reply cannot send commands to the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Writes a line to standard output.
///
/// # Errors
///
/// The system's error, such as that of a closed pipe or a full disk.
pub fn say(line: impl Display) -> io::Result<()> {
    say_part(&format!("{line}\n"))
}

/// Writes a line to standard error. A failure is ignored, as there is nowhere to report it.
pub fn note(line: impl Display) {
    note_part(&format!("{line}\n"));
}

pub(crate) fn say_part(text: &str) -> io::Result<()> {
    write(io::stdout().lock(), text)
}

pub(crate) fn note_part(text: &str) {
    let _ = write(io::stderr().lock(), text);
}

fn write(mut stream: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if stream.is_terminal() {
        stream.write_all(escape_controls(text).as_bytes())?;
    } else {
        stream.write_all(text.as_bytes())?;
    }
    stream.flush()
}

fn escape_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Shows a spinner and the time taken while `work` runs, if standard error is a terminal.
pub fn with_progress<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let style =
        ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("a valid template");
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    spinner.finish_and_clear();
    result
}
