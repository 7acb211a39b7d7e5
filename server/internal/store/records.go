package store

import (
	"context"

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
	return collectMap[[]byte](ctx, s.reader, `SELECT substr(name, $3), content FROM records WHERE incident_id = $1 AND name LIKE $2`,
		incidentID, prefix+"%", len(prefix)+1)
}
