package proof

import (
	"bytes"
	"path"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/target"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/target/config/projectfile"
)

// namedFiles lists the files that a reproducer's commands name, directly or through shell scripts.
// Any of them may be the check and not the program under test, and only a person can tell which.
func namedFiles(in *target.Target, reproducer *pb.Reproducer) []string {
	n := naming{in: in, folders: []string{"."}}
	command := reproducer.GetCommand()
	n.read(projectfile.Commands(command.GetBuild()))
	n.read(projectfile.Commands(command.GetRun()))
	if exchange := reproducer.GetHttp(); exchange != nil {
		// An exchange is judged from outside, so all the code that is named is under test.
		n.read(projectfile.Commands(exchange.GetBuild()))
		return slices.DeleteFunc(n.found, in.IsCode)
	}
	return n.found
}

type naming struct {
	in *target.Target
	// folders are those that a command may have changed to.
	folders []string
	found   []string
}

func (n *naming) read(commands []projectfile.Command) {
	for _, command := range commands {
		for _, word := range slices.Concat(command.Env, command.Words, command.Inputs) {
			n.word(word)
			// Inline code names what it tests, but also the data that it reads.
			for _, piece := range pieces(word) {
				if name := fromRoot(".", piece); n.in.Base.Has(name) && !n.in.IsCode(name) {
					n.add(name)
				}
			}
		}
	}
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(program))
}

func pieces(arg string) []string {
	return strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()'\"=@,", r) })
}

func fromRoot(folder, word string) string {
	if rest, ok := strings.CutPrefix(word, sandbox.WorkDir+"/"); ok {
		return path.Clean(rest)
	}
	return path.Join(folder, word)
}

// word takes "tools/check.x", "tools/check", "tools.check" and "--run=tools/check" for the same file, and a
// folder for its entry point.
func (n *naming) word(word string) {
	if option, value, found := strings.Cut(word, "="); found && !strings.ContainsAny(option, " \n") {
		word = value
	}
	for _, folder := range slices.Concat(n.folders, []string{"src"}) {
		for _, name := range []string{fromRoot(folder, word), fromRoot(folder, strings.ReplaceAll(word, ".", "/"))} {
			if name != folder {
				n.path(name)
			}
		}
	}
}

func (n *naming) path(name string) {
	stems := []string{name}
	if n.in.Base.HasDir(name) {
		if !slices.Contains(n.folders, name) {
			n.folders = append(n.folders, name)
		}
		entries := []string{"main", path.Base(name)}
		for _, conventions := range config.AllConventions() {
			entries = append(entries, strings.Fields(conventions.EntryPoints)...)
		}
		for _, entry := range entries {
			stems = append(stems, name+"/"+entry)
		}
	}
	for _, file := range n.in.Base.Paths() {
		if file == name || slices.Contains(stems, strings.TrimSuffix(file, path.Ext(file))) && n.in.IsCode(file) {
			n.add(file)
		}
	}
}

func (n *naming) add(name string) {
	if slices.Contains(n.found, name) {
		return
	}
	n.found = append(n.found, name)
	file, _ := n.in.Base.File(name)
	first, _, _ := bytes.Cut(file.Data, []byte("\n"))
	interpreter, isScript := bytes.CutPrefix(first, []byte("#!"))
	if isShell(strings.TrimPrefix(path.Ext(name), ".")) || isScript && slices.ContainsFunc(strings.Fields(string(interpreter)), isShell) {
		n.read(projectfile.Script(string(file.Data)))
	}
}
