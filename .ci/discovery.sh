# What the build script says when it cannot use an SDK.

unset HAILORT_DIR HAILORT_STANDIN HAILORT_STANDIN_RELEASE

# refuses MESSAGE COMMAND...
refuses() {
    local output
    if output=$("${@:2}" 2>&1) || ! grep -qF "$1" <<<"$output"; then
        printf 'Expected a failure that says "%s", and got:\n%s\n' "$1" "$output" >&2
        exit 1
    fi
}

# Makes an empty SDK of a version, and prints its folder.
fake_sdk() {
    local sdk="$CI_WORK/sdk-$1"
    mkdir -p "$sdk/include/hailo" "$sdk/lib"
    touch "$sdk/include/hailo/hailort.h" "$sdk/lib/libhailort.so.$1"
    echo "$sdk"
}

check=(cargo check --locked -p hailort-genai-sys)
refuses "holds no HailoRT SDK" env HAILORT_DIR="$CI_WORK" "${check[@]}" --features sim
refuses "serves the Hailo-8" env HAILORT_DIR="$(fake_sdk 4.23.0)" "${check[@]}"
refuses "needs 5.1.1 or later" env HAILORT_DIR="$(fake_sdk 5.0.0)" "${check[@]}"
refuses 'needs the feature `sim`' env HAILORT_STANDIN=1 "${check[@]}"
refuses "must be one of 5.1.1, 5.2.0, 5.3.0" env HAILORT_STANDIN_RELEASE=5.2 "${check[@]}" --features sim
if ! compgen -G '/usr/lib/libhailort.so*' >/dev/null; then
    refuses "apt install hailo-h10-all" "${check[@]}"
fi
HAILORT_DIR=$(fake_sdk 4.23.0) HAILORT_STANDIN=1 "${check[@]}" --features sim
