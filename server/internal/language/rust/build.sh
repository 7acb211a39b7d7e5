# Builds the tests, and writes a script to $BUILD/start for each program that `cargo test` would start.
# The arguments are that command. The compiler reads a copy of the tree with $BUILD/edited laid over it.
set -eu
rm -rf "$CARGO_TARGET_DIR" "$BUILD/source" "$BUILD/start"
mkdir "$BUILD/source" "$BUILD/start"
cp -a "$COMPILED/target" "$CARGO_TARGET_DIR"
find . -mindepth 1 -maxdepth 1 ! -name .git -exec sh -c 'cp -a "$@" "$0"' "$BUILD/source" {} +
cp -R "$BUILD/edited/." "$BUILD/source"

# What tests write to CARGO_TARGET_TMPDIR must go when the temporary folder is cleared.
rm -rf "$CARGO_TARGET_DIR/tmp"
mkdir -p /tmp/cargo-target
ln -s /tmp/cargo-target "$CARGO_TARGET_DIR/tmp"

probes=
if [ -n "$PROBES" ]; then
	# Cargo has every crate and doctest look in this folder.
	mkdir -p "$CARGO_TARGET_DIR/debug/deps"
	rustc --edition 2021 --crate-type rlib --crate-name "$PROBES" -O --out-dir "$CARGO_TARGET_DIR/debug/deps" "$BUILD/probes.rs"
	probes="--extern $PROBES=$CARGO_TARGET_DIR/debug/deps/lib$PROBES.rlib"
fi
cat >"$BUILD/compile" <<END
#!/bin/sh
case "\$*" in *--emit=*) cd "$BUILD/source" && exec "\$@" $probes ;; esac
exec "\$@"
END

cat >"$BUILD/record" <<'END'
#!/bin/sh
quote() { printf " '%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
name=${1##*/}
case $0 in *-doctests)
	case " $* " in *" --test "*) ;; *) exec rustdoc "$@" ;; esac
	name=doctests-$CARGO_PKG_NAME
	set -- rustdoc "$@" "-Clink-arg=-Wl,--wrap=exit" "-Clink-arg=$COMPILED/no_exit.o"
	;;
esac
start=$BUILD/start/$name
# A test may read these too: assert_cmd starts programs through Cargo's runner.
unset "$RUNNER_VARIABLE" RUNNER_VARIABLE BUILD COMPILED FETCHED PROBES RUSTDOC RUSTC_WORKSPACE_WRAPPER
{
	export -p
	printf 'cd%s && exec' "$(quote "$PWD")"
	while [ $# -gt 0 ]; do
		case $1 in --test-runtool | --runtool) shift ;; *) quote "$1" ;; esac
		shift
	done
	echo ' "$@"'
} >"$start"
END
chmod +x "$BUILD/compile" "$BUILD/record"
cp "$BUILD/record" "$BUILD/record-doctests"

RUNNER_VARIABLE=CARGO_TARGET_$(rustc -vV | sed -n 's/^host: //p' | tr a-z.- A-Z__)_RUNNER
export RUNNER_VARIABLE
exec env RUSTC_WORKSPACE_WRAPPER="$BUILD/compile" RUSTDOC="$BUILD/record-doctests" "$RUNNER_VARIABLE=$BUILD/record" \
	"$@" --quiet --message-format json-render-diagnostics
