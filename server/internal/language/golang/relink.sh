#!/bin/sh
# A -toolexec program. Where the earlier base layer linked a binary with this action id, which covers
# all that goes into it, that binary is copied instead.
case $1 in */link) ;; *) exec "$@" ;; esac
id='' out='' previous=''
for arg; do
	case $arg in -buildid=*) id=${arg#*=} ;; esac
	[ "$previous" != -o ] || out=$arg
	previous=$arg
done
id=${id%%/*}
[ -n "$id" ] && [ -n "$out" ] || exec "$@"
echo "$id" >"$out.id"
[ -e "$EARLIER/ids/$id" ] && read -r binary <"$EARLIER/ids/$id" && cp "$EARLIER/$binary" "$out" || exec "$@"
