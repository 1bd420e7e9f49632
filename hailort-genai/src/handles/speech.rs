//! A handle to a speech model.
