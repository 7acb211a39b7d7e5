package reproducer

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/language/example"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

const (
	longestInputFile = 64 << 10
	longestOutput    = 2000
)

// commandInputs returns the data files that the command names, and its arguments after the last that
// names code. Options and a shell's script are left as they are.
func (o *outside) commandInputs() (inputs []example.Input) {
	args := o.bug.GetCommand().GetRun()
	for _, file := range o.inputFiles() {
		inputs = append(inputs, textInput(file.GetPath(), string(file.GetContent())))
	}
	for i := len(args) - 1; i > 0 && args[i-1] != "-c" && args[i-1] != "-m"; i-- {
		name := path.Clean(args[i])
		if o.Lab.IsCode(name) || name == "." || o.subject.Files.HasDir(name) {
			break
		}
		isOption := strings.HasPrefix(args[i], "-") && !strings.ContainsAny(args[i], "=0123456789")
		if !isOption && !o.subject.Files.Has(name) {
			inputs = append(inputs, textInput(argumentSite(i), args[i]))
		}
	}
	return inputs
}

func argumentSite(index int) string { return fmt.Sprint("argument ", index) }

func (o *outside) inputFiles() (files []*pb.File) {
	line := strings.Join(o.bug.GetCommand().GetRun(), " ")
	for _, word := range strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n<=\"';|", r) }) {
		name := path.Clean(word)
		file, found := o.subject.Files.File(name)
		_, patched := o.subject.Changed[name]
		isData := found && !patched && file.Mode == tree.Regular && len(file.Data) <= longestInputFile && !o.Lab.IsCode(name) && path.Ext(name) != ".sh"
		if isData && !slices.ContainsFunc(files, func(other *pb.File) bool { return other.GetPath() == name }) {
			files = append(files, &pb.File{Path: name, Content: file.Data})
		}
	}
	return files
}

// command runs the first of the trials.
func (o *outside) command(ctx context.Context, trials []example.Trial, _ time.Time) ([]example.Call, error) {
	trial, args := trials[0], slices.Clone(o.bug.GetCommand().GetRun())
	for i := range args {
		args[i], _ = varied(trial, argumentSite(i), args[i])
		args[i] = strings.ReplaceAll(args[i], "\x00", "")
	}
	said := text.ShellWords(args...)
	contents := map[string]string{}
	for _, file := range o.inputFiles() {
		content, changed := varied(trial, file.GetPath(), string(file.GetContent()))
		contents[file.GetPath()] = content
		if changed {
			said += fmt.Sprintf(", where %s holds %s", file.GetPath(), strconv.Quote(content))
		}
	}
	if len(contents) > 0 {
		files, err := tree.FromText(contents)
		if err == nil {
			err = language.Put(ctx, o.Workspace.Sandbox(), sandbox.WorkDir, files)
		}
		if err != nil {
			return nil, err
		}
	}
	// A command has its start-up to pay for, which may be a build.
	result, err := o.Workspace.Exec(ctx, sandbox.Command{Args: args, Timeout: 2 * time.Duration(trial.TimeoutMillis) * time.Millisecond})
	call := endOfCommand(result)
	call.Text = said
	return []example.Call{call}, err
}

func endOfCommand(result sandbox.Result) example.Call {
	if crash, crashed := crashOf(string(result.Stderr) + "\n" + string(result.Stdout)); crashed {
		return crash
	}
	call := example.Call{Outcome: example.Errored, Blocks: []int{min(max(result.ExitCode, 0), statuses-1)}}
	switch status := result.ExitCode; {
	case result.Exceeded == sandbox.LimitTime:
		call.Outcome = example.Hung
	case result.Exceeded != "":
		call.Outcome = example.Exhausted
	case fatalSignals[status] != "":
		call.Outcome, call.Result = example.Crashed, fatalSignals[status]
	case status == 0:
		call.Outcome, call.Result = example.Returned, strconv.Quote(text.Clip(result.Stdout, longestOutput))
	default:
		// The last line holds the message. Those before it may be a stack, whose line numbers a patch moves.
		lines := strings.Split(strings.TrimSpace(string(result.Stdout)+"\n"+string(result.Stderr)), "\n")
		call.Result = strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", status, text.Line(lines[len(lines)-1], longestOutput)), ": ")
	}
	return call
}

// fatalSignals names the exit statuses of the signals that no program sends itself.
var fatalSignals = map[int]string{128 + 7: "bus error", 128 + 8: "arithmetic fault", 128 + 11: "segmentation fault"}
