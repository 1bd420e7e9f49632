//! A stand-in for libhailort, which lets `hailort-genai-sys` build where there is no SDK.
//!
//! It has no Rust API. `include/hailort_standin.hpp` declares the C++ classes that the shim uses,
//! over this crate's `hailort_standin_*` functions, which speak HailoRT 5.3's protocol to a
//! `hailort-sim` on loopback. It defines no `hailort::` symbol, so it is harmless beside a real
//! SDK.
//!
//! It copies the library's awkward habits, so that tests meet them: it reads tokens ahead into a
//! bounded queue, loses the status of an error during a generation, and blocks in `abort()`. It
//! has no template engine and no host tokenizer, so JSON messages and
//! `optimize_memory_on_device` give `HAILO_NOT_IMPLEMENTED`.

mod completion;
mod device;
mod ffi;
mod session;

/// The error is a `hailo_status`.
type Result<T> = std::result::Result<T, u32>;

fn check(status: u32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(status) }
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
