// Package archive holds the rules that every back end applies to a tar on its way in or out.
package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

// TooLarge is the error for files that together pass a sandbox's disk limit.
func TooLarge(limit int64) error {
	return fmt.Errorf("the files are larger than the sandbox's disk limit of %s", sandbox.Size(limit))
}

// Each visits the files, folders and symbolic links of a tar, with clean relative names and plain
// modes. Any other entry, a name that leaves the folder, or more than limit bytes is an error.
func Each(ctx context.Context, stream io.Reader, limit int64, visit func(*tar.Header, io.Reader) error) error {
	reader := tar.NewReader(stream)
	for left := limit; ctx.Err() == nil; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the tar: %w", err)
		}
		name := path.Clean(header.Name)
		switch {
		case header.Typeflag == tar.TypeXGlobalHeader, name == "." && header.Typeflag == tar.TypeDir:
			continue
		case name == "." || name == ".." || path.IsAbs(name) || len(name) > 2 && name[:3] == "../":
			return fmt.Errorf("the tar entry %q is outside its folder", header.Name)
		case header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeSymlink:
			return fmt.Errorf("the tar entry %q is not a file, a folder or a symbolic link", header.Name)
		case header.Size > left:
			return TooLarge(limit)
		}
		left -= header.Size
		header.Name, header.Mode = name, header.Mode&int64(fs.ModePerm)
		if err := visit(header, reader); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Stream runs read on what write produces, without holding it all in memory.
func Stream(write func(io.Writer) error, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(writer, 256<<10)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		_ = writer.CloseWithError(err)
		written <- err
	}()
	err := read(bufio.NewReaderSize(reader, 256<<10))
	_ = reader.Close()
	if failed := <-written; failed != nil && !errors.Is(failed, io.ErrClosedPipe) {
		return failed
	}
	return err
}

// Of returns a tar of private files.
func Of(files map[string][]byte) io.Reader {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	for name, content := range files {
		// Writing to memory fails only for a name with a NUL byte, and no path has one.
		_ = writer.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content))})
		_, _ = writer.Write(content)
	}
	_ = writer.Close()
	return &buffer
}
