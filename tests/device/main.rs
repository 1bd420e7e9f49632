//! The public API against a simulated device, through whichever library is linked. Each test
//! starts its own simulator, and asserts what the device received and what the caller got.

#[path = "../../benches/overhead/bare.rs"]
mod bare;
mod budgets;
mod conversation;
mod deadlines;
mod examples;
mod families;
mod faults;
mod frames;
mod lifecycle;
mod loading;
mod model_replies;
mod passes;
mod releases;
mod replays;
mod replies;
mod requests;
mod reuse;
mod snapshots;
mod speech;
mod stopping;
mod store;
mod support;
mod switching;
mod tasks;
mod templates;
mod typed;
