package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// Bytes of one line, in a file that is read and in a search's results.
const (
	lineLimit  = 2000
	matchLimit = 300
)

// maxFileBytes bounds a file that an edit makes.
const maxFileBytes = 16 << 20

type pathArguments struct {
	Path string `json:"path"`
}

// relative takes the sandbox's folder off a path. Commands print absolute paths, and models copy them.
func relative(name string) string {
	if rest, ok := strings.CutPrefix(name+"/", sandbox.WorkDir+"/"); ok {
		return rest
	}
	return name
}

// locate returns the place that name means, "" being the root, and a tree that is current there.
func (s *Session) locate(ctx context.Context, name string) (*tree.Tree, string, error) {
	name = relative(name)
	files, err := s.working.readOne(ctx, path.Clean(name))
	if err != nil {
		return nil, "", err
	}
	resolved, ok := files.Resolve(name)
	if !ok || path.IsAbs(name) {
		return nil, "", fmt.Errorf("%q leads outside the repository", name)
	}
	return files, resolved, nil
}

// under returns the current tree, cut down to a file or folder.
func (s *Session) under(ctx context.Context, name string) (*tree.Tree, error) {
	files, name, err := s.locate(ctx, name)
	if err != nil || name == "" {
		return files, err
	}
	files = files.Filter(func(p string) bool { return p == name || strings.HasPrefix(p, name+"/") })
	if files.Len() == 0 {
		return nil, fmt.Errorf("there is no file or folder %q", name)
	}
	return files, nil
}

// textFile returns the place that a path means, and the text there.
func (s *Session) textFile(ctx context.Context, given string) (name, content string, err error) {
	files, name, err := s.locate(ctx, given)
	file, ok := files.File(name)
	switch {
	case err != nil:
	case !ok && (name == "" || files.HasDir(name)):
		err = fmt.Errorf("%q is a folder", name)
	case !ok:
		err = fmt.Errorf("there is no file %q", name)
	case isBinary(file.Data):
		err = fmt.Errorf("%q is a binary file of %d bytes", name, len(file.Data))
	}
	return name, string(file.Data), err
}

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// listing collects whole lines up to the output limit.
type listing struct{ strings.Builder }

func (l *listing) add(format string, values ...any) bool {
	line := fmt.Sprintf(format+"\n", values...)
	if l.Len()+len(line) > outputLimit {
		return false
	}
	l.WriteString(line)
	return true
}

func (l *listing) cut(format string, values ...any) string {
	return l.String() + "[cut: " + fmt.Sprintf(format, values...) + "]"
}

func (s *Session) listFiles(ctx context.Context, args pathArguments) (string, error) {
	files, err := s.under(ctx, args.Path)
	if err != nil {
		return "", err
	}
	var out listing
	for i, name := range files.Paths() {
		if !out.add("%s", name) {
			return out.cut("%s more; list one folder", text.Count(files.Len()-i, "file")), nil
		}
	}
	return cmp.Or(out.String(), "The repository is empty."), nil
}

func (s *Session) readFile(ctx context.Context, args struct {
	pathArguments
	Start int `json:"start_line"`
	End   int `json:"end_line"`
}) (string, error) {
	_, content, err := s.textFile(ctx, args.Path)
	if err != nil {
		return "", err
	}
	var out listing
	number := 0
	for line := range strings.Lines(content) {
		number++
		if number < args.Start || args.End > 0 && number > args.End {
			continue
		}
		if !out.add("%d\t%s", number, text.Clip(strings.TrimRight(line, "\r\n"), lineLimit)) {
			return out.cut("read on with start_line %d", number), nil
		}
	}
	return cmp.Or(out.String(), fmt.Sprintf("Nothing is in that range: the file has %s.", text.Count(number, "line"))), nil
}

func (s *Session) search(ctx context.Context, args struct {
	pathArguments
	Pattern string `json:"pattern"`
}) (string, error) {
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return "", err
	}
	files, err := s.under(ctx, args.Path)
	if err != nil {
		return "", err
	}
	var out listing
	for _, name := range files.Paths() {
		file, _ := files.File(name)
		if file.Mode == tree.Symlink || isBinary(file.Data) {
			continue
		}
		number := 0
		for line := range bytes.Lines(file.Data) {
			if err := ctx.Err(); err != nil {
				return "", err
			}
			number++
			line = bytes.TrimRight(line, "\r\n")
			if pattern.Match(line) && !out.add("%s:%d: %s", name, number, text.Clip(line, matchLimit)) {
				return out.cut("there are more matches; narrow the pattern or the path"), nil
			}
		}
	}
	return cmp.Or(out.String(), "No line matches."), nil
}

func (s *Session) writeFile(ctx context.Context, args struct {
	pathArguments
	Content string `json:"content"`
}) (string, error) {
	_, name, err := s.locate(ctx, args.Path)
	if err != nil {
		return "", err
	}
	return "Wrote " + name + ".", s.save(ctx, name, args.Content)
}

func (s *Session) editFile(ctx context.Context, args struct {
	pathArguments
	Old string `json:"old_text"`
	New string `json:"new_text"`
	All bool   `json:"replace_all"`
}) (string, error) {
	name, content, err := s.textFile(ctx, args.Path)
	if err != nil {
		return "", err
	}
	// Lines are read without their endings, so an edit arrives with bare line feeds.
	if n := strings.Count(content, "\r\n"); n > 0 && n == strings.Count(content, "\n") {
		toCRLF := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		args.Old, args.New = toCRLF.Replace(args.Old), toCRLF.Replace(args.New)
	}
	count := strings.Count(content, args.Old)
	switch {
	case count == 0:
		return "", errors.New("old_text is not in the file; copy it exactly, with its indentation and without line numbers")
	case count > 1 && !args.All:
		return "", fmt.Errorf("old_text occurs %d times; include more of the text around it, or set replace_all", count)
	case len(content)+count*(len(args.New)-len(args.Old)) > maxFileBytes:
		return "", fmt.Errorf("the file would pass the limit of %d MiB", maxFileBytes>>20)
	}
	return fmt.Sprintf("Replaced %s in %s.", text.Count(count, "occurrence"), name),
		s.save(ctx, name, strings.ReplaceAll(content, args.Old, args.New))
}

// save follows a call to locate, which has brought the file up to date.
func (s *Session) save(ctx context.Context, name, content string) error {
	if err := tree.CheckPath(name); err != nil {
		return err
	}
	if !s.task.Lab.Config.Opened.Holds(name) && tree.Ignored(s.base())(name) {
		return fmt.Errorf("git ignores %q, so it would not be kept", name)
	}
	file, _ := s.working.files.File(name)
	file.Data = []byte(content)
	// Putting a file back as it was is always allowed.
	if original, ok := s.base().File(name); !ok || !bytes.Equal(original.Data, file.Data) {
		if err := s.mayChange(name); err != nil {
			return err
		}
	}
	return s.working.write(ctx, name, file)
}
