package store

import "context"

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
