# Packages the crates, and uses them from outside the checkout as a user would.

crates=(hailort-sim hailort-standin hailort-genai-sys hailort-genai hailort-genai-cli)
# The packages need one another and are in no registry, so they are built below, once unpacked.
package=(cargo package --allow-dirty --no-verify --exclude-lockfile)
"${package[@]}" "${crates[@]/#/--package=}"
"${package[@]}" --manifest-path hailort-cpu/Cargo.toml
version=$(cargo pkgid -p hailort-genai | sed 's/.*[#@]//')

unpacked="$CI_WORK/unpacked"
rm -rf "$unpacked"
mkdir "$unpacked"
echo '[patch.crates-io]' >"$unpacked/patch.toml"
for crate in "${crates[@]}" hailort-cpu; do
    # New file times, or cargo would take an earlier run's build for this one's.
    tar xzmf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$unpacked"
    test -s "$unpacked/$crate-$version/LICENSE-MIT"
    echo "$crate = { path = \"$unpacked/$crate-$version\" }" >>"$unpacked/patch.toml"
done
test -s "$unpacked/hailort-genai-$version/README.md"

# Starts a copy of the outside program, with the workspace's versions of other crates.
outside() {
    rm -rf "$CI_WORK/$1"
    cp -r .ci/outside "$CI_WORK/$1"
    cp Cargo.lock "$CI_WORK/$1"
    echo "$CI_WORK/$1"
}

(
    cd "$(outside packaged)"
    echo "hailort-genai = { version = \"$version\", features = [\"sim\"] }" >>Cargo.toml
    cargo run --config "$unpacked/patch.toml"
)

repository="file://$PWD"
(
    cd "$(outside from-git)"
    cargo add hailort-genai --git "$repository" --features sim
    cargo run
)

install=(cargo install --debug --force --features sim --root "$CI_WORK/installed")
"${install[@]}" --locked --git "$repository" hailort-genai-cli
"$CI_WORK/installed/bin/hailort-genai" doctor --sim --self-test

cp Cargo.lock "$unpacked/hailort-genai-cli-$version"
cargo build --manifest-path "$unpacked/hailort-genai-cli-$version/Cargo.toml" --features sim --config "$unpacked/patch.toml"
"$CARGO_TARGET_DIR/debug/hailort-genai" run --sim qwen2.5:1.5b "Hello" | grep simulated
