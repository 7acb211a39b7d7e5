package evidence

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/target/targettest"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// BenchmarkBundle writes and checks a bundle. The baseline unpacks it and checks its hashes with tar
// and sha256sum, and checks no signature.
func BenchmarkBundle(b *testing.B) {
	for _, files := range []int{2_000, 20_000} {
		b.Run(fmt.Sprintf("%d-files", files), func(b *testing.B) {
			small := clampIncident(b, "limit")
			c := approved(targettest.Tree(b, module+targettest.Padding(files)), small.Reproducer(), func(frozen *tree.Tree) *tree.Tree {
				return edited(frozen, "clamp.go", "limit + 1", "limit")
			})
			timed := func(unit string, step func()) {
				start := time.Now()
				step()
				b.ReportMetric(time.Since(start).Seconds()*1000, unit)
			}
			for b.Loop() {
				var bundle []byte
				timed("write-ms", func() { bundle = bundleOf(b, c) })
				timed("check-ms", func() {
					if !must(Check(bytes.NewReader(bundle), nil)).Intact() {
						b.Fatal("the bundle is not intact")
					}
				})
				timed("tar-and-sha256sum-ms", func() {
					if output, status := shell(b, b.TempDir(), "tar -xzf - && cd evidence && sha256sum -c SHA256SUMS", bundle); status != 0 {
						b.Fatal(output)
					}
				})
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
