package history

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/source"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// prober returns what reads the reproducer at a commit. Today's tests often do not build there, so
// it tries up to three ways of carrying the reproducer back, until one reads red or green.
func (p *past) prober(ctx context.Context) func(index int) (pb.Reading, error) {
	var rigs []*tree.Tree
	return func(index int) (reading pb.Reading, err error) {
		if rigs == nil {
			if rigs, err = p.rigs(ctx); err != nil {
				return 0, err
			}
		}
		p.progress("Running the reproducer at %s", p.name(span{index, index + 1}))
		old, err := p.task.History.Tree(ctx, p.commits[index].ID)
		reading = pb.Reading_READING_HARNESS_FAULT
		if errors.Is(err, source.ErrGap) {
			p.gap = err
		} else if err != nil && ctx.Err() == nil {
			p.fault = err
		}
		if err != nil {
			return reading, ctx.Err() // The commits around it may still show the guilty one.
		}
		for _, rig := range append(slices.Clip(rigs), p.oldRig(old)) {
			files, clash := p.source(old).Overlay(rig)
			if clash != nil {
				continue // A file then is a folder now.
			}
			if reading, err = p.read(ctx, files); err != nil || reading == pb.Reading_READING_RED || reading == pb.Reading_READING_GREEN {
				break
			}
		}
		return reading, err
	}
}

// rigs returns all of the base but its source: first with the reproducer on its own, if it still
// reads red that way, and then as it is.
func (p *past) rigs(ctx context.Context) ([]*tree.Tree, error) {
	whole := p.base.Filter(func(name string) bool { return !p.isSource(name) })
	alone, err := p.task.Lab.Reader().Carry(ctx, whole, whole.Filter(p.definesReproducer).Paths(), p.task.Reproduction.GetTests())
	if err != nil {
		return nil, err
	}
	if alone.Digest() == whole.Digest() {
		return []*tree.Tree{whole}, nil
	}
	today, err := p.base.Overlay(alone)
	if err != nil {
		return nil, err
	}
	if reading, err := p.read(ctx, today); err != nil || reading != pb.Reading_READING_RED {
		return []*tree.Tree{whole}, err
	}
	return []*tree.Tree{alone, whole}, nil
}

// oldRig keeps a commit's own test helpers and build files, which fit its source. Dependencies stay
// today's, since no others have been prepared.
func (p *past) oldRig(old *tree.Tree) *tree.Tree {
	class := p.task.Lab.Config.Class
	today := p.base.Filter(func(name string) bool {
		return class(name) == config.Dependency || class(name) == config.Protected && !old.Has(name) || p.definesReproducer(name)
	})
	rig, err := old.Filter(func(name string) bool { return !p.isSource(name) }).Overlay(today)
	if err != nil {
		return today
	}
	return rig
}

// testName finds the name that a source file spells, in ids such as "dir:TestA/sub" and "a.py::B::test_c[1]".
var testName = regexp.MustCompile(`([^:/\[]+)(?:[/\[][^:]*)?$`)

func (p *past) definesReproducer(name string) bool {
	reproduction := p.task.Reproduction
	if slices.ContainsFunc(reproduction.GetReproducer().GetFiles(), func(f *pb.File) bool { return f.GetPath() == name }) {
		return true
	}
	if p.task.Lab.Config.Class(name) != config.Test {
		return false
	}
	file, _ := p.base.File(name)
	return slices.ContainsFunc(reproduction.GetTests(), func(id string) bool {
		spelled := testName.FindStringSubmatch(id)
		return strings.Contains(id, name) || spelled != nil && bytes.Contains(file.Data, []byte(spelled[1]))
	})
}
