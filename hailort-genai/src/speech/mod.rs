//! The engine for speech.
