-- +goose Up
-- The outbox: what incidents owe to the outside.
CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    kind        TEXT NOT NULL,
    -- Names the receiver without its address or secret. Each lane's deliveries go one at a time.
    lane        TEXT NOT NULL,
    destination TEXT NOT NULL,
    payload     BYTEA NOT NULL,
    state       INTEGER NOT NULL CHECK (state BETWEEN 1 AND 3),
    -- Raised by each claim. An outcome is written only under the attempt that it belongs to.
    attempts    INTEGER NOT NULL DEFAULT 0,
    -- The attempts made before a person last asked for a retry.
    forgiven    INTEGER NOT NULL DEFAULT 0,
    due_at      BIGINT NOT NULL
);
CREATE INDEX deliveries_pending ON deliveries (lane, due_at) WHERE state = 1;
CREATE INDEX deliveries_by_incident ON deliveries (incident_id);

-- How far each followed log has been reported.
CREATE TABLE cursors (
    name     TEXT PRIMARY KEY,
    position BYTEA NOT NULL
);
