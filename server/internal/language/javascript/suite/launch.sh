# Runs the script in $1 with the request on standard input. What the harness reports goes to standard
# output through a pipe of its own, and all that the tests print goes to standard error.
PATCHLANE_RUN=$(mktemp -d) || exit
export PATCHLANE_RUN
cat >"$PATCHLANE_RUN/request.json"
mkfifo "$PATCHLANE_RUN/events" || exit
cat "$PATCHLANE_RUN/events" &
exec 3>"$PATCHLANE_RUN/events"
sh -c "$1" </dev/null >&2 3>&-
status=$?
exec 3>&-
wait
exit $status
