package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"weak"

	"github.com/klauspost/compress/zstd"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// PutTree stores a tree under its digest, unless it is there already.
func (s *Store) PutTree(ctx context.Context, files *tree.Tree) error {
	digest := files.Digest()
	if s.heldTree(digest) != nil {
		return nil
	}
	// Triggers that come together after a commit pack its tree once.
	_, err, _ := s.packing.Do(digest, func() (any, error) { return nil, s.packTree(context.WithoutCancel(ctx), files) })
	if err == nil {
		s.holdTree(files)
	}
	return err
}

func (s *Store) packTree(ctx context.Context, files *tree.Tree) error {
	var stored int
	err := s.reader.QueryRowContext(ctx, `SELECT count(*) FROM trees WHERE digest = $1`, files.Digest()).Scan(&stored)
	if err != nil || stored > 0 {
		return err
	}
	var packed bytes.Buffer
	writer, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	if err := errors.Join(files.WriteTar(writer), writer.Close()); err != nil {
		return err
	}
	return s.exec(ctx, `INSERT INTO trees (digest, content) VALUES ($1, $2) ON CONFLICT DO NOTHING`, files.Digest(), packed.Bytes())
}

// Tree returns a stored tree, or nil for an empty digest.
func (s *Store) Tree(ctx context.Context, digest string) (*tree.Tree, error) {
	if held := s.heldTree(digest); held != nil || digest == "" {
		return held, nil
	}
	var packed []byte
	if err := s.reader.QueryRowContext(ctx, `SELECT content FROM trees WHERE digest = $1`, digest).Scan(&packed); err != nil {
		return nil, fmt.Errorf("read tree %s: %w", digest, err)
	}
	reader, err := zstd.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	files, err := tree.FromTar(reader)
	if err != nil {
		return nil, fmt.Errorf("read tree %s: %w", digest, err)
	}
	if files.Digest() != digest {
		return nil, fmt.Errorf("the stored tree %s is damaged", digest)
	}
	s.holdTree(files)
	return files, nil
}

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
