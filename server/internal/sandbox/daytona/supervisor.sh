# Runs one command, and its service if there is one, to their limits. The lines before these define
# run_command, run_service and the max_ variables. It prints the status, the limit that was passed
# and the sizes of the three outputs on one line, and then those outputs.

# A service may have ended long ago, and its id gone to another process.
first_process() { [ -e "$1.ended" ] || sed -n 's/.*"child-pid": *\([0-9]*\).*/\1/p' "$1.info" 2>/dev/null; }

# kill_all returns once the namespace's first process has ended, which is after all the others.
kill_all() {
	pid=$(first_process "$1")
	[ -z "$pid" ] || kill -9 "$pid" 2>/dev/null
	while [ -n "$pid" ] && grep -qs '^State:.[^ZX]' "/proc/$pid/status"; do sleep 0.01; done
}

# Hundredths of a second.
clock() { read -r now _ </proc/uptime; now=${now%.*}${now#*.}; now=${now#0}; }

# sum FILE FIELDS adds up fields of a report over the sandbox's processes.
sum() {
	for pid in $pids; do cat /proc/"$pid"/root/proc/[0-9]*/"$1"; done 2>/dev/null |
		awk "/^($2):/ { total += \$2 } END { printf \"%d\", total }"
}

over_disk() {
	[ "$(cd /patchlane && du -skc $counted 2>/dev/null | sed -n '$s/[^0-9].*//p')" -gt "$max_disk" ]
}

look() {
	clock
	if [ -e stop ] || [ $((now - began)) -ge "$max_time" ]; then echo time
	elif [ "$(wc -c stdout stderr | sed -n '$s/[^0-9]//gp')" -gt "$max_output" ]; then echo output
	elif [ "$(sum status Threads)" -gt "$max_processes" ]; then echo processes
	# The first sum counts shared pages many times, and the second is slow.
	elif [ "$(sum status 'RssAnon|RssShmem')" -gt "$max_memory" ] &&
		[ "$(sum smaps_rollup 'Pss_Anon|Pss_Shmem')" -gt "$max_memory" ]; then echo memory
	elif [ $((ticks % 10)) = 0 ] && over_disk; then echo disk
	fi
}

watch() {
	ticks=0
	while sleep 0.1 && [ ! -e ended ]; do
		[ -s command.ready ] || continue
		ticks=$((ticks + 1)) pids="$(first_process command) $(first_process service)"
		limit=$(look)
		if [ -n "$limit" ]; then
			echo "$limit" >limit
			kill_all command
			return
		fi
	done
}

chmod u+rwx /patchlane/work /patchlane/scratch /patchlane/tmp
mkfifo stdout.pipe stderr.pipe service.pipe
: >stdout >stderr >service
# One byte more than the limit shows that it was passed.
head -c $((max_output + 1)) <stdout.pipe >stdout & readers=$!
head -c $((max_output + 1)) <stderr.pipe >stderr & readers="$readers $!"
if [ "$has_service" = true ]; then
	{ head -c "$max_output" >service; cat >/dev/null; } <service.pipe & readers="$readers $!"
	{ run_service 3>service.info 4>service.ready >service.pipe 2>&1 </dev/null; : >service.ended; } 2>/dev/null &
	until [ -s service.ready ] || [ -e service.ended ]; do sleep 0.01; done
fi
clock
began=$now
watch >/dev/null 2>&1 &
run_command 3>command.info 4>command.ready >stdout.pipe 2>stderr.pipe
status=$?
clock
: >ended
kill_all command
kill_all service
wait $readers
if [ ! -s command.ready ] || { [ "$has_service" = true ] && [ ! -s service.ready ]; }; then
	cat stderr service >&2
	exit 1
fi
limit=$(cat limit 2>/dev/null)
[ -n "$limit" ] || ! over_disk || limit=disk
if [ -z "$limit" ] && [ $status != 0 ] && [ "$(stat -f -c %a .)" -lt 256 ]; then
	echo "the machine's disk is full" >&2
	exit 1
fi
echo "$status ${limit:-none} $((now - began))" $(wc -c <stdout) $(wc -c <stderr) $(wc -c <service)
cat stdout stderr service
