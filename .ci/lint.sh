# Formatting, warnings and documentation, in every language.

cargo fmt --all --check
rustfmt --edition 2024 --check .ci/outside/src/main.rs
cargo clippy --locked --workspace --all-targets -- -D warnings
cargo clippy --locked -p hailort-genai-sys --all-targets --features bindgen,sim -- -D warnings

# The committed bindings must be what bindgen makes of the header.
cargo test --locked -p hailort-genai-sys --lib --features bindgen,sim

# As on docs.rs, where there is no SDK.
DOCS_RS=1 RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --all-features \
    -p hailort-genai -p hailort-genai-sys -p hailort-sim -p hailort-standin

clang-format --dry-run --Werror hailort-sys/{include,shim}/* hailort-standin/include/*
strict=(-fsyntax-only -Wall -Wextra -Werror -Ihailort-sys/include)
gcc -std=c99 -Wpedantic "${strict[@]}" -x c hailort-sys/include/hgenai.h
g++ -std=c++17 "${strict[@]}" -DHGENAI_SDK_VERSION=503 -DHGENAI_STANDIN -Ihailort-standin/include hailort-sys/shim/shim.cpp
if [[ -n ${HAILORT_DIR:-} ]]; then
    CXXFLAGS=-Werror cargo check --locked -p hailort-genai-sys
fi

ruff check benches tests
ruff format --check benches tests
mypy --strict --ignore-missing-imports benches
