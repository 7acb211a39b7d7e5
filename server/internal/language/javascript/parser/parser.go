// Package parser runs our own scripts beside Babel's parser, to read JavaScript and TypeScript.
//
// A Program is a folder of scripts beside this one. They get the parser with
// require('../parser/parse.cjs'), in a sandbox as in the source.
package parser

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"

	"github.com/patchlane/patchlane/gen/babel"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/internal/stage"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

//go:embed parse.cjs
var helpers embed.FS

const snapshotName = "javascript-parser"

// Program is some scripts, and the name of their folder.
type Program struct {
	Folder  string
	Scripts fs.FS
}

// Files returns the program with the parser, for a caller that puts them in a sandbox of its own.
func (p Program) Files() (*tree.Tree, error) {
	files, err := stage.Embedded(babel.Package).Under("node_modules/@babel/parser").Overlay(stage.Embedded(helpers).Under("parser"))
	if err != nil {
		return nil, err
	}
	return files.Overlay(stage.Embedded(p.Scripts).Under(p.Folder))
}

// Ask runs one of the scripts in a sandbox that holds nothing of the target. The script passes a
// function to serve, which is given request and returns answer, both as JSON. Where node is not
// installed, the error is sandbox.ErrToolMissing.
func (p Program) Ask(ctx context.Context, reader language.Reader, script string, request, answer any) error {
	files, err := p.Files()
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	if err := files.WriteTar(&archive); err != nil {
		return err
	}
	dir := path.Join(sandbox.SnapshotDir, snapshotName)
	recipe := sandbox.Recipe{
		Name: snapshotName, Doing: "unpacking the JavaScript parser", Tools: []string{"node"}, Image: reader.Config.Image,
		Steps: []sandbox.Command{{Args: []string{"tar", "-xmf", "-", "--no-same-owner", "-C", dir}, Stdin: archive.Bytes()}},
	}
	isolated := func(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
		return reader.Isolated(ctx, recipe, command)
	}
	return Ask(ctx, isolated, path.Join(dir, p.Folder, script), request, answer)
}

// Ask is Program.Ask for a script that a sandbox already holds, at this path.
func Ask(ctx context.Context, exec func(context.Context, sandbox.Command) (sandbox.Result, error), script string, request, answer any) error {
	stdin, err := json.Marshal(request)
	if err != nil {
		return err
	}
	// The target's own options could have node load its code.
	result, err := exec(ctx, sandbox.Command{Args: []string{"node", script}, Env: []string{"NODE_OPTIONS="}, Stdin: stdin})
	if err != nil {
		return err
	}
	if result.ExitCode != 0 || result.Exceeded != "" {
		return fmt.Errorf("the parser %s", stage.Describe(result))
	}
	return json.Unmarshal(result.Stdout, answer)
}
