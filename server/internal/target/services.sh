# The functions that run a target's services. Their files are in $services.

# Debian and Red Hat keep PostgreSQL's own programs off PATH.
find_postgres() {
	PATH=$PATH:$(ls -d /usr/lib/postgresql/*/bin /usr/pgsql-*/bin 2>/dev/null | sort -rV | head -n 1)
	version=$(postgres --version | tr -dc 0-9.) && [ -n "$version" ]
}

make_cluster() {
	initdb --pgdata="$1" --username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --wal-segsize=1 --no-sync &&
		echo 'CREATE DATABASE test' | postgres --single -F -D "$1" postgres
}

# Making a cluster takes far longer than copying one.
prepare_postgres() { find_postgres && make_cluster "/snapshot/services/postgres-$version" >/dev/null; }

run_postgres() {
	find_postgres || exit
	cp -R "/snapshot/services/postgres-$version" "$SERVICE_DIR/data" 2>/dev/null || make_cluster "$SERVICE_DIR/data" || exit
	chmod 700 "$SERVICE_DIR/data"
	exec postgres -D "$SERVICE_DIR/data" -h localhost -p 5432 -k "$SERVICE_DIR" -F -c dynamic_shared_memory_type=mmap -c max_connections=300
}

postgres_is_ready() { grep -qs '^ready' "$SERVICE_DIR/data/postmaster.pid"; }

prepare_redis() { redis-server --version >/dev/null; }

run_redis() { exec redis-server --port 6379 --dir "$SERVICE_DIR" --save ''; }

redis_is_ready() { grep -qs 'Ready to accept connections' "$SERVICE_DIR/log"; }

# start NUMBER COMMAND... runs a server as no child of the tests.
start() {
	mkdir "$services/$1" || exit
	(
		export SERVICE_DIR="$services/$1"
		shift
		{ ("$@") || : >"$SERVICE_DIR/failed"; } </dev/null >"$SERVICE_DIR/log" 2>&1 &
	)
}

# give_up NAME WHAT is how Patchlane tells a service's failure from the command's.
give_up() {
	{ echo "$mark$1 $2"; cat "$SERVICE_DIR/log" "$SERVICE_DIR/said" 2>/dev/null | tail -n 20; } >&2
	exit 125
}

# await NUMBER NAME COMMAND... waits about a minute for the command to succeed.
await() (
	export SERVICE_DIR="$services/$1"
	name=$2 deadline=$(($(date +%s) + 60))
	shift 2
	until "$@" </dev/null >"$SERVICE_DIR/said" 2>&1; do
		[ ! -e "$SERVICE_DIR/failed" ] || give_up "$name" "did not start:"
		[ "$(date +%s)" -lt "$deadline" ] || give_up "$name" "was not ready within a minute:"
		sleep 0.02
	done
)

# set_up NUMBER NAME COMMAND...
set_up() (
	export SERVICE_DIR="$services/$1"
	name=$2
	shift 2
	"$@" </dev/null >"$SERVICE_DIR/said" 2>&1 || give_up "$name" "could not be set up:"
)

# finish STATUS frees the disk. The servers end with the command, as all of its processes do.
finish() {
	rm -rf "$services" 2>/dev/null
	exit "$1"
}
