# Drives the example `serve` with OpenAI's own client, on loopback.

cargo build --locked --example serve
HAILORT_SERVE="$CARGO_TARGET_DIR/debug/examples/serve" pytest -q -p no:cacheprovider tests/serve
