package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"weak"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// A tree is stored as the chunks of its tar. The list of their ids is itself cut into pages, which are
// chunks too, so a tree that differs from another in one line adds a chunk or two, a page and its own row.

// pageEnds is how many of the 256 first bytes of an id end a page, which so lists 32 chunks on average.
const pageEnds = 8

// ErrSourceSwept means that a tree was deleted between PutTree and its first use. Put it again.
var ErrSourceSwept = errors.New("the source was deleted while it was being stored")

// PutTree stores a tree under its digest, unless it is there already. It lasts while an incident's
// Base names it: see treesOf.
func (s *Store) PutTree(ctx context.Context, files *tree.Tree) error {
	// Triggers that come together after a commit pack its tree once.
	_, err, _ := s.packing.Do(files.Digest(), func() (any, error) {
		return nil, s.packTree(context.WithoutCancel(ctx), files.Digest(), files.WriteTar)
	})
	if err == nil && s.heldTree(files.Digest()) == nil {
		s.holdTree(files)
	}
	return err
}

func (s *Store) packTree(ctx context.Context, digest string, writeTar func(io.Writer) error) error {
	var stored int
	err := s.reader.QueryRowContext(ctx, `SELECT count(*) FROM sources WHERE digest = $1`, digest).Scan(&stored)
	if err != nil || stored > 0 {
		return err
	}
	w := &chunkWriter{ctx: ctx, store: s, pending: map[chunkID][]byte{}}
	if err := writeTar(w); err != nil {
		return err
	}
	if err := w.cutWhile(1); err != nil {
		return err
	}
	pages, err := w.addPages()
	if err != nil {
		return err
	}
	return s.Write(ctx, func(tx *Tx) error {
		if err := tx.lockSource(ctx); err != nil {
			return err
		}
		missing, err := missingChunks(ctx, tx, slices.Concat(w.ids, pages))
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			return ErrSourceSwept
		}
		return tx.exec(ctx, `INSERT INTO sources (digest, pages) VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, joinIDs(pages))
	})
}

func (w *chunkWriter) addPages() (pages []chunkID, err error) {
	start := 0
	for i, id := range w.ids {
		if id[0] >= pageEnds && i < len(w.ids)-1 {
			continue
		}
		page, err := w.add(joinIDs(w.ids[start : i+1]))
		if err != nil {
			return nil, err
		}
		pages, start = append(pages, page), i+1
	}
	return pages, w.flush()
}

// Tree returns a stored tree, or nil for an empty digest.
func (s *Store) Tree(ctx context.Context, digest string) (*tree.Tree, error) {
	if held := s.heldTree(digest); held != nil || digest == "" {
		return held, nil
	}
	files, err := s.unpackTree(ctx, digest)
	if err != nil {
		return nil, fmt.Errorf("read tree %s: %w", digest, err)
	}
	if files.Digest() != digest {
		return nil, fmt.Errorf("the stored tree %s is damaged", digest)
	}
	s.holdTree(files)
	return files, nil
}

func (s *Store) unpackTree(ctx context.Context, digest string) (*tree.Tree, error) {
	var pages []byte
	if err := s.reader.QueryRowContext(ctx, `SELECT pages FROM sources WHERE digest = $1`, digest).Scan(&pages); err != nil {
		return nil, err
	}
	listed, err := readChunks(ctx, s.reader, splitIDs(pages))
	if err != nil {
		return nil, err
	}
	return tree.FromTar(&chunkReader{ctx: ctx, db: s.reader, ids: splitIDs(listed)})
}

// chunkReader streams chunks in order.
type chunkReader struct {
	ctx    context.Context
	db     *sql.DB
	ids    []chunkID
	unread []byte
}

func (r *chunkReader) Read(into []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if len(r.ids) == 0 {
			return 0, io.EOF
		}
		next := min(len(r.ids), chunksAtOnce)
		if r.unread, err = readChunks(r.ctx, r.db, r.ids[:next]); err != nil {
			return 0, err
		}
		r.ids = r.ids[next:]
	}
	n = copy(into, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// treesOf lists the stored trees that a base names.
func treesOf(base *pb.Base) []string {
	return slices.DeleteFunc([]string{base.GetTreeSha256(), base.GetHeldOutSha256()}, func(digest string) bool { return digest == "" })
}

// pinTrees keeps trees for as long as an incident is stored.
func (tx *Tx) pinTrees(ctx context.Context, incidentID string, digests []string) error {
	for _, digest := range digests {
		var stored int
		// The row's lock keeps a sweep from taking the tree before this commits.
		err := tx.QueryRowContext(ctx, `SELECT 1 FROM sources WHERE digest = $1`+tx.onPostgres(` FOR KEY SHARE`), digest).Scan(&stored)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrSourceSwept
		}
		if err != nil {
			return err
		}
		if err := tx.exec(ctx, `INSERT INTO pins (incident_id, digest) VALUES ($1, $2) ON CONFLICT DO NOTHING`, incidentID, digest); err != nil {
			return err
		}
	}
	return nil
}

// lockSource keeps a sweep of chunks apart from whatever adds to them.
func (tx *Tx) lockSource(ctx context.Context) error { return tx.exclude(ctx, "source") }

// holdTree shares a tree among those who use it, for no longer than they do.
func (s *Store) holdTree(files *tree.Tree) {
	digest, pointer := files.Digest(), weak.Make(files)
	s.trees.Store(digest, pointer)
	runtime.AddCleanup(files, func(digest string) { s.trees.CompareAndDelete(digest, pointer) }, digest)
}

func (s *Store) heldTree(digest string) *tree.Tree {
	if held, ok := s.trees.Load(digest); ok {
		return held.(weak.Pointer[tree.Tree]).Value()
	}
	return nil
}
