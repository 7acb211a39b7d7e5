-- +goose Up
CREATE TABLE benchmarks (
    -- A version 7 UUID, so the order of ids is the order of time.
    id           TEXT PRIMARY KEY,
    target       TEXT NOT NULL,
    -- The queue whose nodes drive it.
    queue        TEXT NOT NULL,
    chalk_wanted INTEGER NOT NULL,
    -- One while rows or Chalk's scores are still to come.
    pending      INTEGER NOT NULL,
    body         BYTEA NOT NULL
);
CREATE INDEX benchmarks_pending ON benchmarks (queue) WHERE pending = 1;

CREATE TABLE benchmark_rows (
    benchmark_id TEXT NOT NULL REFERENCES benchmarks (id),
    -- Its place in the plan, from 0, and in the order of finishing, from 1.
    slot         INTEGER NOT NULL,
    arrival      INTEGER NOT NULL,
    body         BYTEA NOT NULL,
    PRIMARY KEY (benchmark_id, slot),
    UNIQUE (benchmark_id, arrival)
);
