-- +goose Up
-- Rows of the earlier forms are rewritten by convert.go, after the migrations.
ALTER TABLE incidents ADD COLUMN converted INTEGER NOT NULL DEFAULT 0;
CREATE INDEX incidents_unconverted ON incidents (id) WHERE converted = 0;
ALTER TABLE trees RENAME TO whole_trees;

-- What a list's search looks through, in lower case.
ALTER TABLE incidents ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
CREATE INDEX incidents_counted ON incidents (state, severity, target) WHERE benchmark_id = '';
CREATE INDEX incidents_of_benchmark ON incidents (benchmark_id, created_at, id) WHERE benchmark_id <> '';

-- Pieces of source, compressed with zstd, by the SHA-256 of their content.
CREATE TABLE chunks (
    id      BYTEA PRIMARY KEY,
    content BYTEA NOT NULL
);

CREATE TABLE sources (
    digest TEXT PRIMARY KEY,
    -- The ids of the chunks that list the chunks of the tree's tar.
    pages  BYTEA NOT NULL
);

CREATE TABLE pins (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    digest      TEXT NOT NULL REFERENCES sources (digest),
    PRIMARY KEY (incident_id, digest)
);
CREATE INDEX pins_by_digest ON pins (digest);

-- An incident's transactions, in order: the reversal list, and then those that came after its approval.
CREATE TABLE transactions (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    batch       INTEGER NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (incident_id, batch)
);

-- A hash table of what those transactions have, so that a new one is checked without reading them.
CREATE TABLE marks (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    bucket      INTEGER NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (incident_id, bucket)
);

-- The patches that people have rejected.
CREATE TABLE rejections (
    incident_id TEXT NOT NULL REFERENCES incidents (id),
    fingerprint TEXT NOT NULL,
    target      TEXT NOT NULL,
    caller      TEXT NOT NULL,
    time        BIGINT NOT NULL,
    PRIMARY KEY (incident_id, fingerprint)
);
CREATE INDEX rejections_by_patch ON rejections (target, fingerprint, time);

CREATE INDEX requests_by_incident ON requests (incident_id);

CREATE TABLE benchmark_requests (
    caller       TEXT NOT NULL,
    request_id   TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    benchmark_id TEXT NOT NULL REFERENCES benchmarks (id),
    PRIMARY KEY (caller, request_id)
);
