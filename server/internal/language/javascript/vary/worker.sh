# Keeps the framework's command, which is its arguments, running between batches, since it may take a second to start.
# ask.sh writes a request's number to one pipe and waits for it on the other. The driver reads and
# answers numbers for as long as it lives, and this loop starts it and answers for it when it dies.
here=${0%/*}
exec 3<>"$here/requests" 4<>"$here/answers"
while read -r number <&3; do
	echo "$number" >"$here/serving"
	: >"$here/again"
	# The driver asks to be started again when it cannot otherwise load the code afresh.
	while rm "$here/again" 2>/dev/null; do
		setsid "$@" </dev/null >"$here/log" 2>&1 3<&- 4<&-
		printf '\nended with status %s\n' $? >>"$here/log"
	done
	cat "$here/serving" >&4
done
