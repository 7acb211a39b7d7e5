package store

import (
	"context"
	"database/sql"
	"strings"

	"google.golang.org/protobuf/proto"
)

// PutRecord stores one of an incident's large parts, replacing any of the same name.
func (tx *Tx) PutRecord(ctx context.Context, incidentID, name string, content []byte) error {
	if content == nil {
		content = []byte{}
	}
	return tx.exec(ctx, `INSERT INTO records (incident_id, name, content) VALUES ($1, $2, $3)
		ON CONFLICT (incident_id, name) DO UPDATE SET content = excluded.content`, incidentID, name, content)
}

// PutMessage is PutRecord for a message of the contract.
func (tx *Tx) PutMessage(ctx context.Context, incidentID, name string, message proto.Message) error {
	content, err := encode(message)
	if err != nil {
		return err
	}
	return tx.PutRecord(ctx, incidentID, name, content)
}

// Record returns what PutRecord stored.
func (s *Store) Record(ctx context.Context, incidentID, name string) ([]byte, error) {
	return readRecord(ctx, s.reader, incidentID, name)
}

// Message fills into with what PutMessage stored.
func (s *Store) Message(ctx context.Context, incidentID, name string, into proto.Message) error {
	content, err := s.Record(ctx, incidentID, name)
	if err != nil {
		return err
	}
	return proto.Unmarshal(content, into)
}

func readRecord(ctx context.Context, db querier, incidentID, name string) (content []byte, err error) {
	err = db.QueryRowContext(ctx, `SELECT content FROM records WHERE incident_id = $1 AND name = $2`, incidentID, name).Scan(&content)
	return content, err
}

// Records returns those whose names start with prefix, by the rest of the name.
func (s *Store) Records(ctx context.Context, incidentID, prefix string) (map[string][]byte, error) {
	records := map[string][]byte{}
	_, err := collect(ctx, s.reader, func(rows *sql.Rows, name *string) error {
		var content []byte
		err := rows.Scan(name, &content)
		records[strings.TrimPrefix(*name, prefix)] = content
		return err
	}, `SELECT name, content FROM records WHERE incident_id = $1 AND name LIKE $2`, incidentID, prefix+"%")
	return records, err
}

// SigningKey returns the key that every node of this installation signs with. The first call stores
// what generate returns.
func (s *Store) SigningKey(ctx context.Context, generate func() ([]byte, error)) (key []byte, err error) {
	fresh, err := generate()
	if err != nil {
		return nil, err
	}
	if err := s.exec(ctx, `INSERT INTO secrets (name, value) VALUES ('signing-key', $1) ON CONFLICT DO NOTHING`, fresh); err != nil {
		return nil, err
	}
	err = s.reader.QueryRowContext(ctx, `SELECT value FROM secrets WHERE name = 'signing-key'`).Scan(&key)
	return key, err
}
