# Hands request number $1 to worker.sh, and waits until it is served. $2 says whether each trial must be fresh.
here=${0%/*}
printf '{"number": "%s", "fresh": %s, "trials": "%s", "record": "%s", "memory": %s}' \
	"$1" "$2" "$PATCHLANE_TRIALS" "$PATCHLANE_RECORD" "${PATCHLANE_MEMORY:-0}" >"$here/next"
mv "$here/next" "$here/request"
rm -f "$PATCHLANE_RECORD"
exec 4<"$here/answers"
echo "$1" >"$here/requests"
while read -r served <&4 && [ "$served" != "$1" ]; do :; done
# If the process died, this says how.
tail -c 8000 "$here/log" >&2
