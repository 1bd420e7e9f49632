# The tests that reach a device, with the stand-in as each older HailoRT release.

unset HAILORT_DIR
export HAILORT_STANDIN=1
for release in 5.1.1 5.2.0; do
    export HAILORT_STANDIN_RELEASE=$release
    cargo build --locked --workspace --examples
    cargo test --locked --workspace --test shim --test device --test command
done
