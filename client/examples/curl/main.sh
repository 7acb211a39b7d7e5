#!/usr/bin/env bash
# Raises a demo bank incident, watches it, and approves its verified patch. Needs curl and jq.
# Reads PATCHLANE_URL, and an admin's token from PATCHLANE_TOKEN.
set -euo pipefail

# The token goes through a pipe, since other users can read a command's arguments.
call() {
	curl --silent --show-error --fail-with-body --json "$2" \
		--header @<(echo "Authorization: Bearer $PATCHLANE_TOKEN") \
		"$PATCHLANE_URL/patchlane.v1.PatchlaneService/$1"
}

id=$(call TriggerIncident '{"scenario": {"bugs": [{"caseId": "ownership-check"}]}}' | jq -r .incident.id)

# curl cannot read a stream, so this polls ListEvents from a cursor.
cursor=0
while true; do
	incident=$(call GetIncident "{\"incidentId\": \"$id\"}" | jq .incident)
	page=$(call ListEvents "{\"incidentId\": \"$id\", \"afterSequence\": $cursor, \"pageSize\": 500}")
	jq -r '.events[]? | "\(.sequence) \(.summary)"' <<<"$page"
	cursor=$(jq -r ".events[-1].sequence // $cursor" <<<"$page")
	case $(jq -r .state <<<"$incident") in
	*_QUEUED | *_REPRODUCING | *_PATCHING | *_VERIFYING) sleep 0.5 ;;
	*_AWAITING_APPROVAL) break ;;
	*) jq -r '"no verified patch: \(.outcome.reason)"' <<<"$incident" >&2 && exit 1 ;;
	esac
done

# The digests bind the approval to what was read.
jq -r .patch.diff <<<"$incident"
approval=$(jq '{incidentId: .id, patchSha256: .patch.sha256, treeSha256: .verification.hashes.after,
	reversalsSha256: .impact.reversalsSha256}' <<<"$incident")
call Approve "$approval" | jq -r '"approved \(.incident.id // error(.message))"'
