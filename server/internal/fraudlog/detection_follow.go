package fraudlog

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/patchlane/patchlane/internal/wait"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/store"
)

const (
	followInterval = 250 * time.Millisecond
	// alertInterval gathers a storm into one finding a second.
	alertInterval = time.Second
)

// Follow raises and shows what the rules flag as the log grows, until ctx is done. trigger may be
// nil. It keeps its place in the database, apart for each purpose.
func (d *Detection) Follow(ctx context.Context, s *store.Store, purpose string, trigger Trigger, show func(*Batch) error) error {
	log, err := filepath.Abs(d.options.Log)
	if err != nil {
		return err
	}
	if _, err := os.Stat(log); err != nil {
		return input.Bad(err)
	}
	return d.follow(ctx, s, "follow "+digestOf(log, d.options.Target, purpose), trigger, show)
}

// follow deals with each batch before it stores its place, so nothing is lost. After a crash between
// the two, the batch comes again, and the incident counts each transaction once.
func (d *Detection) follow(ctx context.Context, s *store.Store, name string, trigger Trigger, show func(*Batch) error) error {
	backlogName := name + " backlog"
	cursor, err := s.Cursor(ctx, name)
	held, heldErr := s.Cursor(ctx, backlogName)
	if err := cmp.Or(err, heldErr); err != nil {
		return err
	}
	backlog, err := LoadBacklog(d.rules, held)
	if err != nil {
		return err
	}
	follower, err := NewFollower(d.rules, d.options.Log, d.options.Accounts, cursor)
	if err != nil {
		return input.Bad(err)
	}
	defer follower.Close()
	for delay := time.Duration(0); wait.For(ctx, delay); {
		batch, err := follower.Poll(time.Now())
		if err != nil {
			return input.Bad(err)
		}
		if trigger != nil {
			err = backlog.Offer(batch, time.Now(), func(alert *Alert) (refused, err error) { return d.raise(ctx, alert, trigger) })
		}
		if err == nil {
			err = show(batch)
		}
		if err == nil {
			held, err = backlog.Changes()
		}
		if err == nil && held != nil {
			err = s.SaveCursor(context.WithoutCancel(ctx), backlogName, held)
		}
		if err == nil && !bytes.Equal(batch.Cursor, cursor) {
			err = s.SaveCursor(context.WithoutCancel(ctx), name, batch.Cursor)
		}
		switch cursor = batch.Cursor; {
		case err != nil:
			return err
		case batch.More:
			delay = 0
		case len(batch.Alerts) > 0:
			delay = alertInterval
		default:
			delay = followInterval
		}
	}
	return nil
}
