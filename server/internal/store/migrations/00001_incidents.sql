-- +goose Up
-- Messages of the contract are stored in protobuf's binary form, and times in Unix microseconds.
CREATE TABLE incidents (
    id            TEXT PRIMARY KEY,
    state         INTEGER NOT NULL CHECK (state BETWEEN 1 AND 11),
    target        TEXT NOT NULL,
    severity      INTEGER NOT NULL,
    reporter      TEXT NOT NULL,
    dedup_key     TEXT NOT NULL,
    -- One for an incident that came from a scenario, which holds no real customer's data.
    demo          INTEGER NOT NULL,
    created_at    BIGINT NOT NULL,
    ended_at      BIGINT,
    last_sequence BIGINT NOT NULL,
    -- Raised whenever the incident changes hands. A run writes only under the epoch that it claimed.
    epoch         BIGINT NOT NULL DEFAULT 0,
    job_id        BIGINT,
    queue         TEXT NOT NULL DEFAULT '',
    node          TEXT NOT NULL DEFAULT '',
    -- How often the present stage was started.
    claims        INTEGER NOT NULL DEFAULT 0,
    summary       BYTEA NOT NULL,
    -- States from 7 on are final; those that need work always have a job.
    CHECK ((state >= 7) = (ended_at IS NOT NULL)),
    CHECK (state NOT IN (1, 2, 4, 5) OR job_id IS NOT NULL)
);
CREATE INDEX incidents_by_time ON incidents (created_at, id);
CREATE INDEX incidents_by_state ON incidents (state, created_at, id);
CREATE INDEX incidents_by_target ON incidents (target, created_at, id);
CREATE INDEX incidents_by_severity ON incidents (severity, created_at, id);
CREATE INDEX incidents_by_reporter ON incidents (reporter, created_at, id);
CREATE INDEX incidents_by_key ON incidents (reporter, target, dedup_key, created_at) WHERE dedup_key <> '';
CREATE INDEX incidents_by_queue ON incidents (queue) WHERE job_id IS NOT NULL;

-- An incident's large parts, by name: its body, its finding, raw output and prompts.
CREATE TABLE records (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    name        TEXT NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (incident_id, name)
);

CREATE TABLE events (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    sequence    BIGINT NOT NULL,
    body        BYTEA NOT NULL,
    PRIMARY KEY (incident_id, sequence)
);

CREATE TABLE requests (
    caller      TEXT NOT NULL,
    request_id  TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    PRIMARY KEY (caller, request_id)
);

-- Source trees as zstd-compressed tars, by digest.
CREATE TABLE trees (
    digest  TEXT PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE tokens (
    hash        TEXT PRIMARY KEY,
    kind        TEXT NOT NULL CHECK (kind IN ('named', 'session', 'sign-in', 'engineer')),
    name        TEXT NOT NULL,
    caller      BYTEA NOT NULL,
    incident_id TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    expires_at  BIGINT,
    revoked_at  BIGINT
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE kind = 'named' AND revoked_at IS NULL;

CREATE TABLE nodes (
    id      TEXT PRIMARY KEY,
    queue   TEXT NOT NULL,
    address TEXT NOT NULL,
    beat    BIGINT NOT NULL
);

CREATE TABLE leases (
    name TEXT PRIMARY KEY,
    node TEXT NOT NULL
);

-- Sandboxes whose removal nobody has confirmed.
CREATE TABLE sandboxes (
    id          TEXT PRIMARY KEY,
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    node        TEXT NOT NULL,
    host        TEXT NOT NULL
);
CREATE INDEX sandboxes_by_incident ON sandboxes (incident_id);

CREATE TABLE audit (
    sequence BIGINT PRIMARY KEY,
    time     BIGINT NOT NULL,
    caller   TEXT NOT NULL,
    action   TEXT NOT NULL,
    subject  TEXT NOT NULL,
    detail   TEXT NOT NULL,
    hash     TEXT NOT NULL
);

CREATE TABLE audit_head (
    sequence BIGINT NOT NULL,
    hash     TEXT NOT NULL
);
INSERT INTO audit_head VALUES (0, '');

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);
