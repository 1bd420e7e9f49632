# The examples of the first release must still compile against today's crates.

released=dc230c7
if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
    echo "Skipped: the first release's examples, which need a clone with its history."
    exit
fi
old="$CI_WORK/released"
rm -rf "$old"
mkdir -p "$old"
git archive "$released" examples | tar x -m -C "$old"
cp Cargo.lock "$old"
cat >"$old/Cargo.toml" <<END
[package]
name = "released-examples"
version = "0.0.0"
edition = "2024"

[dependencies]
hailort-genai = { path = "$PWD/hailort-genai", features = ["schemars", "sim", "tokio", "yuv"] }
hailort-sim = { path = "$PWD/hailort-sim", default-features = false }
anyhow = "1"
axum = { version = "0.8", default-features = false, features = ["http1", "json", "tokio"] }
base64 = "0.22"
clap = { version = "4.5", features = ["derive"] }
fastrand = "2"
futures-util = { version = "0.3", default-features = false, features = ["std"] }
indicatif = { version = "0.18", default-features = false }
schemars = "1"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
signal-hook = "0.3"
subtle = { version = "2.6", default-features = false }
tokio = { version = "1.38", features = ["macros", "net", "rt", "signal", "sync", "time"] }
END
cargo check --manifest-path "$old/Cargo.toml" --examples
