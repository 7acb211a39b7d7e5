package yamlfile_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
)

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "title: café\ndescription: |\n  a\n  b\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, saved := range []string{clean, "# a note\n---\n" + clean + "...\n", "\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), wide, `{"title": "caf\u00e9", "description": "a\nb\n"}`} {
		var got pb.Finding
		if err := yamlfile.DecodeProto("f", []byte(saved), &got); err != nil || got.GetTitle() != "café" || got.GetDescription() != "a\nb\n" {
			t.Errorf("%q: %v, %v", saved, &got, err)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for file, want := range map[string]string{
		"name: a\ncolour: b\n":                           `f:2: unknown field "colour"`,
		"name: a\nname: b\n":                             "f:2: ",
		"name: " + strings.Repeat("[", 100_000):          "nested deeper",
		"name: &a x\n" + strings.Repeat("k: *a\n", 1000): "aliases",
		"name: a\n---\nname: b\n":                        "line 3 starts a second document",
		"```yaml\nname: a\n```\n":                        "f:1: this line is a Markdown fence",
		"// A note.\n{\n\"name\": \"a\"\n}\n":            "f:1: a comment must start with #",
		"name:\u00a0a\n":                                 "f:1: this line has a no-break space",
		"name:\n\t- a\n":                                 "f:2: this line is indented with a tab",
		"name: caf\xe9\n":                                "f:1: the text is not UTF-8",
	} {
		var into struct{ Name string }
		if err := yamlfile.Decode("f", []byte(file), &into); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", file, err, want)
		}
	}
}

func TestWhatAFileLeavesOutKeepsItsDefault(t *testing.T) {
	for _, file := range []string{"", "\n", "# Nothing yet.\n", "---\n", "{}", "limits:\n", "limits:\n  # queued: 5\n", "limits: {}\n", "limits:\n  queued:\n"} {
		var into struct{ Limits struct{ Queued int } }
		into.Limits.Queued = 7
		if err := yamlfile.Decode("f", []byte(file), &into); err != nil || into.Limits.Queued != 7 {
			t.Errorf("%q: %+v, %v", file, into, err)
		}
	}
}
