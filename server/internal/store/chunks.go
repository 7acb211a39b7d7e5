package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Source is cut where its own bytes say, so an edit changes only the chunks around it.
const (
	minChunk = 8 << 10
	maxChunk = 64 << 10
	// cutBits gives a cut every 8 KiB past minChunk, on average.
	cutBits = 13
	// chunksAtOnce is how many one statement or transaction takes.
	chunksAtOnce = 64
)

// errChunkMissing means that a chunk was swept away, or that the database is damaged.
var errChunkMissing = errors.New("a part of it is missing")

// chunkID is the SHA-256 of a chunk's content.
type chunkID [sha256.Size]byte

var (
	// gear gives each byte its weight in FastCDC's rolling hash. Other weights would share no stored chunk.
	gear = sync.OnceValue(func() *[256]uint64 {
		var weights [256]uint64
		for b := range weights {
			sum := sha256.Sum256([]byte{byte(b)})
			weights[b] = binary.BigEndian.Uint64(sum[:])
		}
		return &weights
	})
	compressor = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxChunk))
	})
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil) })
)

// chunkLength returns how much of data, which holds maxChunk bytes or all that is left, the next chunk takes.
func chunkLength(data []byte) int {
	weights, end := gear(), min(len(data), maxChunk)
	var rolling uint64
	for i := minChunk; i < end; i++ {
		rolling = rolling<<1 + weights[data[i]]
		if rolling>>(64-cutBits) == 0 {
			return i + 1
		}
	}
	return end
}

// chunkWriter stores a stream as chunks, a few at a time, so that neither memory nor the time for
// which it holds the database grows with the stream.
type chunkWriter struct {
	ctx     context.Context
	store   *Store
	uncut   []byte
	pending map[chunkID][]byte
	ids     []chunkID
}

func (w *chunkWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, maxChunk) {
		w.uncut = append(w.uncut, piece...)
		if err := w.cutWhile(maxChunk); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (w *chunkWriter) cutWhile(atLeast int) error {
	for len(w.uncut) >= atLeast {
		length := chunkLength(w.uncut)
		id, err := w.add(w.uncut[:length])
		if err != nil {
			return err
		}
		w.ids, w.uncut = append(w.ids, id), w.uncut[length:]
	}
	return nil
}

// add queues one chunk, which is stored by the next flush at the latest.
func (w *chunkWriter) add(content []byte) (chunkID, error) {
	id := chunkID(sha256.Sum256(content))
	w.pending[id] = content
	if len(w.pending) < chunksAtOnce {
		return id, nil
	}
	return id, w.flush()
}

func (w *chunkWriter) flush() error {
	defer clear(w.pending)
	missing, err := missingChunks(w.ctx, w.store.reader, slices.Collect(maps.Keys(w.pending)))
	if err != nil || len(missing) == 0 {
		return err
	}
	encoder, err := compressor()
	if err != nil {
		return err
	}
	for _, id := range missing {
		w.pending[id] = encoder.EncodeAll(w.pending[id], nil)
	}
	return w.store.Write(w.ctx, func(tx *Tx) error {
		// Two nodes that insert the same chunks in different orders would deadlock.
		if err := tx.lockSource(w.ctx); err != nil {
			return err
		}
		for _, id := range missing {
			if err := tx.exec(w.ctx, `INSERT INTO chunks (id, content) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id[:], w.pending[id]); err != nil {
				return err
			}
		}
		return nil
	})
}

func missingChunks(ctx context.Context, db querier, ids []chunkID) ([]chunkID, error) {
	stored := map[chunkID]bool{}
	err := eachAmong(ctx, db, func(rows *sql.Rows) error {
		var id []byte
		if err := rows.Scan(&id); err != nil {
			return err
		}
		stored[chunkID(id)] = true
		return nil
	}, `SELECT id FROM chunks WHERE id`, nil, idValues(ids))
	return slices.DeleteFunc(slices.Clone(ids), func(id chunkID) bool { return stored[id] }), err
}

// readChunks returns the contents of a few chunks, end to end.
func readChunks(ctx context.Context, db querier, ids []chunkID) ([]byte, error) {
	decoder, err := decompressor()
	if err != nil {
		return nil, err
	}
	packed := map[chunkID][]byte{}
	err = eachAmong(ctx, db, func(rows *sql.Rows) error {
		var id, content []byte
		if err := rows.Scan(&id, &content); err != nil {
			return err
		}
		packed[chunkID(id)] = content
		return nil
	}, `SELECT id, content FROM chunks WHERE id`, nil, idValues(ids))
	if err != nil {
		return nil, err
	}
	var joined []byte
	for _, id := range ids {
		if packed[id] == nil {
			return nil, errChunkMissing
		}
		if joined, err = decoder.DecodeAll(packed[id], joined); err != nil {
			return nil, err
		}
	}
	return joined, nil
}

func idValues(ids []chunkID) []any {
	values := make([]any, len(ids))
	for i := range ids {
		values[i] = ids[i][:]
	}
	return values
}

func joinIDs(ids []chunkID) []byte {
	joined := make([]byte, 0, len(ids)*sha256.Size)
	for _, id := range ids {
		joined = append(joined, id[:]...)
	}
	return joined
}

func splitIDs(joined []byte) []chunkID {
	ids := make([]chunkID, len(joined)/sha256.Size)
	for i := range ids {
		ids[i] = chunkID(joined[i*sha256.Size:])
	}
	return ids
}
