# Copies the source of every dependency into $FETCHED, and has Cargo look for it there.
set -eu
mkdir -p "$FETCHED/home" "$FETCHED/vendor"
CARGO_HOME=/tmp/cargo cargo vendor --respect-source-config --versioned-dirs "$FETCHED/vendor" >"$FETCHED/home/config.toml"
