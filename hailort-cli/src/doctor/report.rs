//! The report: a line for each check, with no personal paths.

use std::cmp::Reverse;
use std::env;
use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};

use crate::console::say;

/// Prints one line for each check, and counts the failures. Its methods fail only if the line
/// cannot be written.
pub(super) struct Report {
    private: PrivatePaths,
    failures: usize,
}

impl Report {
    pub fn new(private: PrivatePaths) -> Self {
        Self {
            private,
            failures: 0,
        }
    }

    /// Reports what a check found, or why it failed.
    pub fn check(&mut self, name: &str, outcome: Result<String>) -> Result<()> {
        match outcome {
            Ok(found) => self.line(" ok ", name, &found),
            Err(error) => {
                self.failures += 1;
                self.line("FAIL", name, &format!("{error:#}"))
            }
        }
    }

    pub fn skip(&self, name: &str, why: &str) -> Result<()> {
        self.line("skip", name, why)
    }

    /// Reports a fact or a measurement that is neither right nor wrong.
    pub fn inform(&self, name: &str, found: &str) -> Result<()> {
        self.line("info", name, found)
    }

    /// Fails if any check has.
    pub fn finish(self) -> Result<()> {
        ensure!(self.failures == 0, "{} of the checks failed", self.failures);
        Ok(())
    }

    fn line(&self, mark: &str, name: &str, text: &str) -> Result<()> {
        let text = self.private.hide(text);
        Ok(say(format_args!("[{mark}] {name}: {text}"))?)
    }
}

/// Gives what was found, or an error that has the remedy too.
pub(super) fn require(passed: bool, found: impl Display, remedy: &str) -> Result<String> {
    ensure!(passed, "{found}. {remedy}");
    Ok(found.to_string())
}

/// The folders whose paths may tell who the user is, each with what is shown in its place.
pub(super) struct PrivatePaths(Vec<(String, &'static str)>);

impl PrivatePaths {
    /// The folders that the environment names, and those of these models.
    pub fn of_this_user(models: &[PathBuf]) -> Self {
        let mut folders = Vec::new();
        for (variable, shown) in [
            ("HOME", "~"),
            ("XDG_DATA_HOME", "$XDG_DATA_HOME"),
            ("TMPDIR", "$TMPDIR"),
            ("HAILORT_MODEL_PATH", "$HAILORT_MODEL_PATH"),
        ] {
            let value = env::var_os(variable).unwrap_or_default();
            folders.extend(env::split_paths(&value).map(|folder| (folder, shown)));
        }
        for model in models {
            // A bare word is a file in the working folder, if it is not a model's name.
            let whole = path::absolute(model).ok().filter(|path| path.exists());
            let parents = [model.parent(), whole.as_deref().and_then(Path::parent)];
            folders.extend(
                parents
                    .into_iter()
                    .flatten()
                    .map(|folder| (folder.into(), "<folder>")),
            );
        }

        let mut paths = Vec::new();
        for (folder, shown) in folders {
            for form in [path::absolute(&folder).ok(), Some(folder)]
                .into_iter()
                .flatten()
            {
                let text = form.to_string_lossy().trim_end_matches('/').to_owned();
                // One word such as `models` would also match the report's own words.
                if text.contains('/') {
                    paths.push((text, shown));
                }
            }
        }
        paths.sort_by_key(|(path, _)| Reverse(path.len()));
        Self(paths)
    }

    fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (path, shown) in &self.0 {
            text = text.replace(path, shown);
        }
        text
    }
}
