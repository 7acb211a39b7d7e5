package vary

import (
	"context"
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language/example"
)

var _ example.Writer = (*program)(nil)

const (
	writingTime = 20 * time.Second
	// unnamed stands in write.py's source for the example's name.
	unnamed = "EXAMPLE_NAME"
)

// Write runs each case twice up to its call. The second run gives the test, with what both saw.
func (p *program) Write(ctx context.Context, cases []example.Case) ([]example.File, error) {
	batch := example.Batch{Deadline: time.Now().Add(writingTime), MemoryBytes: example.WritingMemory}
	for _, c := range cases {
		c.Trial.Calls, c.Trial.Detail = c.Call+1, true
		batch.Trials = append(batch.Trials, c.Trial, c.Trial)
	}
	runs, err := p.Run(ctx, batch)
	if err != nil {
		return nil, err
	}
	files := make([]example.File, len(cases))
	for i, c := range cases {
		var written struct{ Source, Opposite, Class string }
		if calls := runs[2*i+1].Calls; c.Call >= len(calls) || json.Unmarshal(calls[c.Call].Detail, &written) != nil || written.Source == "" {
			continue
		}
		name := "test_example_" + c.Name
		file := path.Join(path.Dir(fileOf(c.Trial.Test)), name+".py")
		// A comment on the first two lines could be taken for the file's encoding.
		head := `"""An example of what a patch does."""` + "\n\n# " + text.Line(text.Printable(c.Comment), 400) + "\n"
		files[i] = example.File{
			Path: file, Test: strings.Replace(file+"::"+written.Class+"::"+name, "::::", "::", 1),
			Source: head + strings.ReplaceAll(written.Source, unnamed, c.Name), Opposite: head + strings.ReplaceAll(written.Opposite, unnamed, c.Name),
		}
	}
	return files, nil
}
