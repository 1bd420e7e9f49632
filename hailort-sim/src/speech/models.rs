//! The published Whisper models, and their languages.

use std::time::Duration;

use crate::wire::Release;

/// A Whisper model that Hailo publishes, with the timings of hailo_model_zoo_genai.
#[derive(Debug)]
pub(crate) struct Whisper {
    /// The HEF's file name, without the extension.
    pub name: &'static str,
    pub load: Duration,
    pub tokens_per_second: f64,
    /// The first release that can load it.
    pub since: Release,
}

const fn whisper(name: &'static str, load_ms: u64, speed: f64, since: Release) -> Whisper {
    Whisper {
        name,
        load: Duration::from_millis(load_ms),
        tokens_per_second: speed,
        since,
    }
}

pub(crate) static WHISPERS: &[Whisper] = &[
    whisper("Whisper-Tiny", 640, 48.1, Release::V5_2),
    whisper("Whisper-Base", 1340, 25.3, Release::V5_1_1),
    whisper("Whisper-Small", 3390, 10.6, Release::V5_2),
];

/// The codes of Whisper's languages, in the order of their tokens.
const LANGUAGES: &str = "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms \
    cs ro da hu ta no th ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne \
    mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa \
    lb my bo tl mg as tt haw ln ha ba jw su";

pub(super) fn is_language(code: &str) -> bool {
    LANGUAGES.split(' ').any(|known| known == code)
}
