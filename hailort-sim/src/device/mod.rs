//! The device's side of the protocol.

mod chip;
mod context;
mod control;
mod generation;
mod model;
mod session;
mod tokenizer;

pub(crate) use chip::Chip;
pub(crate) use control::serve_control;
pub(crate) use session::serve_model;

fn refuse_old_client() {
    eprintln!(
        "hailort-sim: this client speaks the protocol of HailoRT 5.2 or older, and the simulator \
         speaks 5.3's. Rebuild it with HAILORT_STANDIN=1 to use the stand-in library."
    );
}
