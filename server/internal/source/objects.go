package source

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/patchlane/patchlane/server/internal/tree"
)

// object is a file or a submodule of a commit.
type object struct {
	path, id  string
	mode      tree.Mode
	size      int64
	submodule bool
}

// list returns what a commit has under a folder, with paths relative to the folder.
func (r *repository) list(ctx context.Context, commit, prefix string) ([]object, error) {
	args := []string{"ls-tree", "-r", "-z", "--long", "--full-tree", commit}
	if prefix != "" {
		prefix += "/"
		args = append(args, "--", ":(literal)"+prefix)
	}
	out, err := r.git(ctx, args...)
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		name, inside := strings.CutPrefix(name, prefix)
		if len(fields) != 4 || !inside || name == "" {
			continue
		}
		if err := tree.CheckPath(name); err != nil {
			return nil, err
		}
		bits, _ := strconv.ParseUint(fields[0], 8, 32)
		size, _ := strconv.ParseInt(fields[3], 10, 64)
		mode, isFile := tree.GitMode(fs.FileMode(bits))
		objects = append(objects, object{path: name, id: fields[2], mode: mode, size: size, submodule: !isFile})
	}
	return objects, nil
}

// tree reads a folder of a commit, byte for byte as it is stored, but for its files in Git LFS.
func (r *repository) tree(ctx context.Context, commit, prefix string) (*tree.Tree, error) {
	files := map[string]tree.File{}
	if err := r.collect(ctx, commit, prefix, &tree.Budget{}, func(name string, file tree.File) { files[name] = file }); err != nil {
		return nil, err
	}
	return tree.New(files)
}

func (r *repository) collect(ctx context.Context, commit, prefix string, budget *tree.Budget, add func(string, tree.File)) error {
	objects, err := r.list(ctx, commit, prefix)
	if err != nil {
		return err
	}
	var files []object
	for _, o := range objects {
		if err := budget.Add(o.path, o.size); err != nil {
			return err
		}
		// As in a checkout, a submodule that was never initialised is an empty folder.
		if dir := path.Join(prefix, o.path); !o.submodule {
			files = append(files, o)
		} else if newDisk(r.dir).isPlainFolder(dir) && hasGit(filepath.Join(r.dir, dir)) {
			inner := &repository{dir: filepath.Join(r.dir, dir)}
			if _, err = inner.commit(ctx, o.id); err == nil {
				err = inner.collect(ctx, o.id, "", budget, func(name string, file tree.File) { add(o.path+"/"+name, file) })
			}
			if err != nil {
				return fmt.Errorf("submodule %s (try `git submodule update`): %w", o.path, err)
			}
		}
	}
	blobs, err := r.readBlobs(ctx, files)
	if err != nil {
		return err
	}
	own := make(map[string]tree.File, len(files))
	for _, o := range files {
		file := blobs[o.id]
		file.Mode = o.mode
		own[o.path] = file
	}
	if err := r.replacePointers(ctx, commit, prefix, own, budget); err != nil {
		return err
	}
	for name, file := range own {
		add(name, file)
	}
	return nil
}

func (r *repository) readBlobs(ctx context.Context, files []object) (map[string]tree.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	blobs := make(map[string]tree.File, len(files))
	var missing []object
	var request strings.Builder
	for _, o := range files {
		if _, seen := blobs[o.id]; seen {
			continue
		}
		var cached bool
		if blobs[o.id], cached = r.blobs[o.id]; !cached {
			missing = append(missing, o)
			request.WriteString(o.id + "\n")
		}
	}
	cmd := Git{Dir: r.dir}.command(ctx, []byte(request.String()), "cat-file", "--batch=%(objectsize)", "--buffer")
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, explain(ctx, cmd, "cat-file", err)
	}
	out := bufio.NewReaderSize(pipe, 1<<16)
	for _, o := range missing {
		if header, _ := out.ReadString('\n'); header != fmt.Sprintln(o.size) {
			err = errors.New("its content is missing; a partial clone needs `git fetch --refetch --no-filter`")
		} else if blobs[o.id], err = tree.Read(out, o.size, o.mode); err == nil {
			_, err = out.ReadByte() // The content is followed by a line feed.
		}
		if err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
			return nil, explain(ctx, cmd, "cat-file", fmt.Errorf("%s: %w", o.path, err))
		}
	}
	if err := cmd.Wait(); err != nil {
		return nil, explain(ctx, cmd, "cat-file", err)
	}
	r.blobs = blobs
	return blobs, nil
}
