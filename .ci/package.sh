# Packages the crates, and uses them from outside the checkout as a user would.

crates=(hailort-sim hailort-standin hailort-genai-sys hailort-genai)
cargo package --locked --allow-dirty --features hailort-genai-sys/sim,hailort-genai/sim "${crates[@]/#/--package=}"
version=$(cargo pkgid -p hailort-genai | sed 's/.*[#@]//')

# Starts a copy of the outside program, with the workspace's versions of other crates.
outside() {
    rm -rf "$CI_WORK/$1"
    cp -r .ci/outside "$CI_WORK/$1"
    cp Cargo.lock "$CI_WORK/$1"
    echo "$CI_WORK/$1"
}

(
    packages="$CARGO_TARGET_DIR/package"
    cd "$(outside packaged)"
    printf 'hailort-genai = { version = "%s", features = ["sim"] }\n[patch.crates-io]\n' "$version" >>Cargo.toml
    for crate in "${crates[@]}"; do
        # New file times, or cargo would take an earlier run's build for this one's.
        tar xzmf "$packages/$crate-$version.crate"
        test -s "$crate-$version/LICENSE-MIT" -a -s "$crate-$version/README.md"
        echo "$crate = { path = \"$crate-$version\" }" >>Cargo.toml
    done
    cargo run
)

repository="file://$PWD"
(
    cd "$(outside from-git)"
    cargo add hailort-genai --git "$repository" --features sim
    cargo run
)

cargo install --locked --debug --force --path . --example doctor --root "$CI_WORK/installed"
"$CI_WORK/installed/bin/doctor" --sim --self-test
