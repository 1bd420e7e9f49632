//! A loaded speech model.
