# Compiles the dependencies, and none of the project. The arguments are those for `cargo test`.
set -eu
cat >/tmp/refuse <<'END'
#!/bin/sh
case "$*" in *--emit=*) exit 1 ;; esac
exec "$@"
END
chmod +x /tmp/refuse
mkdir -p "$CARGO_TARGET_DIR"
# Whatever does not compile here is tried again, and reported, with the tests.
RUSTC_WORKSPACE_WRAPPER=/tmp/refuse cargo build --tests --profile test --keep-going "$@" || true
# A crate of the tree that is no member of the workspace was compiled all the same.
for crate in $OWN_CRATES; do
	find "$CARGO_TARGET_DIR" -type d -name "$crate-????????????????" -prune -exec rm -rf {} +
	find "$CARGO_TARGET_DIR" -type f -name "lib$(echo "$crate" | tr - _)-????????????????.*" -exec rm -f {} +
done
cp -a "$CARGO_TARGET_DIR" "$COMPILED/target"

# A doctest passes by its exit status alone, so it is linked with an exit that fails.
rustc --edition 2021 --crate-type lib --crate-name no_exit --emit obj -C panic=abort -O -o "$COMPILED/no_exit.o" - <<'END'
#![no_std]
extern "C" { fn abort() -> !; }
#[no_mangle]
pub unsafe extern "C" fn __wrap_exit(_: i32) -> ! { abort() }
END
