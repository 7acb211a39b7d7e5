-- +goose Up
-- From here on an incident's attempts have a record of their own, which an earlier release does not
-- read. The new name makes a node that still runs one fail, before it can claim or change an incident.
ALTER TABLE incidents RENAME COLUMN claims TO stage_claims;

ALTER TABLE incidents ADD COLUMN benchmark_id TEXT NOT NULL DEFAULT '';
-- Only a benchmark's request ids have a slash, and they start with its id.
UPDATE incidents SET benchmark_id = substr(requests.request_id, 1, 36)
FROM requests WHERE requests.incident_id = incidents.id AND requests.request_id LIKE '%/%';
