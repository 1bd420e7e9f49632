# Cross-builds everything for the Pi with the oldest supported Rust, and runs tests under QEMU.

unset HAILORT_DIR
export PATH="$CI_WORK/rust-1.85/bin:$PATH" CARGO_TARGET_DIR="$CARGO_TARGET_DIR/rust-1.85"
export HAILORT_STANDIN=1 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -cpu cortex-a76"
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=gcc

rustc --version | grep 'rustc 1.85'
everything=(--locked --workspace --target aarch64-unknown-linux-gnu)
cargo test "${everything[@]}" --no-run

# Emulation is slow, so this runs what can differ on another processor: the C++ boundary, threads,
# stored files, and the SIMD code for pictures.
cargo test "${everything[@]}" --test shim
cargo test "${everything[@]}" --test pictures -- buffers:: fitting::
cargo test "${everything[@]}" --test device -- faults:: frames:: lifecycle:: snapshots::
