package pipeline

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/refusal"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// carryReproducer moves an earlier incident's reproducer to the subject's newer source.
func (p *Pipeline) carryReproducer(ctx context.Context, origin *pb.Incident, subject *Subject) error {
	earlier, err := p.Store.Tree(ctx, origin.GetBase().GetTreeSha256())
	if err != nil {
		return err
	}
	finding := proto.CloneOf(subject.Finding)
	for _, file := range finding.GetReproducer().GetFiles() {
		if file.Content, err = carryFile(file, earlier, subject.Tree); err != nil {
			return refusal.Precondition("REPRODUCER_CONFLICT", "%s has changed since incident %s, and its reproducer no longer fits there: raise the finding again",
				file.GetPath(), origin.GetId())
		}
	}
	subject.Finding = finding
	return nil
}

// carryFile makes the reproducer's edit again. Its whole file would undo whatever was added to that
// test since, and those tests would then neither judge the patch nor survive its delivery.
func carryFile(file *pb.File, earlier, latest *tree.Tree) ([]byte, error) {
	name := file.GetPath()
	only := func(path string) bool { return path == name }
	earlier, latest = earlier.Filter(only), latest.Filter(only)
	edited, err := tree.WithFiles(earlier, []*pb.File{file})
	switch {
	case err != nil:
		return nil, err
	case latest.Hash(name) == earlier.Hash(name), latest.Hash(name) == edited.Hash(name):
		return file.GetContent(), nil
	}
	edit, err := tree.Diff(earlier, edited)
	if err == nil && edit.GetDiff() != "" {
		latest, err = tree.Apply(latest, []byte(edit.GetDiff()))
	}
	carried, _ := latest.File(name)
	return carried.Data, err
}
