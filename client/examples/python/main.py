"""Raises a demo bank incident, watches it, and approves its verified patch.

Reads PATCHLANE_URL, and an admin's token from PATCHLANE_TOKEN.
"""

import os
import sys
import uuid
from typing import Literal

from patchlane.v1 import service_pb as pb
from patchlane.v1.incident_pb import IncidentState
from patchlane.v1.scenario_pb import Bug, Scenario
from patchlane.v1.service_connect import PatchlaneServiceClientSync
from protobuf import Oneof


def main() -> None:
    client = PatchlaneServiceClientSync(os.environ["PATCHLANE_URL"])
    headers = {"Authorization": f"Bearer {os.environ['PATCHLANE_TOKEN']}"}

    subject = Oneof[Literal["scenario"], Scenario]("scenario", Scenario(bugs=[Bug(case_id="ownership-check")]))
    trigger = pb.TriggerIncidentRequest(request_id=str(uuid.uuid4()), subject=subject)
    raised = client.trigger_incident(trigger, headers=headers).incident
    assert raised

    # The stream ends by itself if the incident ends with no patch.
    for response in client.stream_timeline(pb.StreamTimelineRequest(incident_id=raised.id), headers=headers):
        if response.message and response.message.field == "event":
            event = response.message.value
            print(event.sequence, event.summary)
            detail = event.detail
            if detail and detail.field == "state_changed" and detail.value.to == IncidentState.AWAITING_APPROVAL:
                break

    incident = client.get_incident(pb.GetIncidentRequest(incident_id=raised.id), headers=headers).incident
    assert incident and incident.impact
    if incident.state != IncidentState.AWAITING_APPROVAL or not incident.patch or not incident.verification:
        sys.exit(f"no verified patch: {incident.outcome}")

    # The digests bind the approval to what was read.
    print(incident.patch.diff)
    assert incident.verification.hashes
    approval = pb.ApproveRequest(
        incident_id=incident.id,
        patch_sha256=incident.patch.sha256,
        tree_sha256=incident.verification.hashes.after,
        reversals_sha256=incident.impact.reversals_sha256,
    )
    client.approve(approval, headers=headers)
    print("approved", incident.id)


if __name__ == "__main__":
    main()
