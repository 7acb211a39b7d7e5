package evidence

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// The limits on a bundle, unpacked. One that passes them is neither written nor read.
const (
	MaxBytes = 3 << 30
	MaxFiles = 50_000
	// maxManifestBytes bounds what is held in memory before a signature has been checked.
	maxManifestBytes = 64 << 20
	maxPaddingBytes  = 1 << 20
)

// ErrUnreadable marks a file that is not a bundle that this release can read, or that passes a limit.
var ErrUnreadable = errors.New("not a readable evidence bundle")

// archive maps names to contents.
type archive map[string][]byte

func (a archive) names() []string { return slices.Sorted(maps.Keys(a)) }

func (a archive) write(w io.Writer, folder string, modified time.Time) error {
	var budget budget
	for _, data := range a {
		if err := budget.add(int64(len(data))); err != nil {
			return err
		}
	}
	zipped := gzip.NewWriter(w)
	out := tar.NewWriter(zipped)
	for _, name := range a.names() {
		header := &tar.Header{Name: folder + "/" + name, Size: int64(len(a[name])), Mode: 0o644, ModTime: modified.Truncate(time.Second)}
		if strings.HasSuffix(name, ".sh") {
			header.Mode = 0o755
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := out.Write(a[name]); err != nil {
			return err
		}
	}
	return errors.Join(out.Close(), zipped.Close())
}

type budget struct{ files, bytes int64 }

func (b *budget) add(size int64) error {
	if b.files++; b.files > MaxFiles {
		return fmt.Errorf("the bundle has more than the limit of %d files", MaxFiles)
	}
	if size > MaxBytes-b.bytes {
		return fmt.Errorf("the bundle unpacks to more than the limit of %d GiB", MaxBytes>>30)
	}
	b.bytes += size
	return nil
}

// unpacked is an archive as it was read, before anything in it is trusted.
type unpacked struct {
	hashes map[string]string
	kept   archive
	// strays describes entries that no bundle has, whatever its manifest says.
	strays []string
}

// unpack hashes every file, and holds in memory only those that keep accepts.
func unpack(r io.Reader, keep func(name string) bool) (*unpacked, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("it is not a tar.gz file (%w)", err)
	}
	u := &unpacked{hashes: map[string]string{}, kept: archive{}}
	in := tar.NewReader(unzipped)
	for spent := (budget{}); ; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = spent.add(header.Size)
		}
		if err == nil {
			err = u.add(header, in, keep)
		}
		if err != nil {
			return nil, err
		}
	}
	// Reading to the end checks gzip's own sum, and finds a second archive hidden behind the first.
	rest, err := io.ReadAll(io.LimitReader(unzipped, maxPaddingBytes))
	if len(rest) == maxPaddingBytes || strings.Trim(string(rest), "\x00") != "" {
		u.strays = append(u.strays, "data was added after the end of the archive")
	}
	return u, err
}

func (u *unpacked) add(header *tar.Header, content io.Reader, keep func(string) bool) error {
	name, inside := strings.CutPrefix(strings.TrimPrefix(header.Name, "./"), bundleFolder+"/")
	_, repeated := u.hashes[name]
	switch {
	case header.Typeflag == tar.TypeDir && !slices.Contains(strings.Split(header.Name, "/"), "..") && !strings.HasPrefix(header.Name, "/"):
		return nil
	case header.Typeflag != tar.TypeReg:
		u.strays = append(u.strays, fmt.Sprintf("%.200q was added, and is not a plain file", header.Name))
		return nil
	case !inside:
		u.strays = append(u.strays, fmt.Sprintf("%.200q was added outside the folder %s", header.Name, bundleFolder))
		return nil
	case repeated:
		u.strays = append(u.strays, fmt.Sprintf("%.200q is in the archive twice", name))
		return nil
	case len(name) > 1024:
		return errors.New("a file's name is longer than the limit of 1024 bytes")
	}
	sealing := name == manifestFile || name == signerFile
	if sealing && header.Size > maxManifestBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, maxManifestBytes>>20)
	}
	sum := sha256.New()
	var err error
	if sealing || keep(name) {
		u.kept[name], err = io.ReadAll(io.TeeReader(content, sum))
	} else {
		_, err = io.Copy(sum, content)
	}
	u.hashes[name] = hex.EncodeToString(sum.Sum(nil))
	return err
}

func sha256Hex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// sums lists the files as sha256sum does.
func (a archive) sums() []byte {
	var list []byte
	for _, name := range a.names() {
		list = fmt.Appendf(list, "%s  %s\n", sha256Hex(a[name]), name)
	}
	return list
}
