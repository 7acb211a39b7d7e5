package evidence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/internal/wording"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var imageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:@-]*$`)

// recipe is how verify.sh runs a reproducer with the language's own tools. One with no checks has
// no such way, and verify.sh hands over to `patchlane evidence rerun`.
type recipe struct {
	language.Manual
	cfg    *config.Config
	checks []language.Check
}

func newRecipe(cfg *config.Config, frozen *tree.Tree, reproducer *pb.Reproducer, tests []string) *recipe {
	r := &recipe{cfg: cfg}
	if tester, ok := language.TesterOf(cfg); ok {
		r.Manual = tester.Manual(frozen, cfg)
	}
	r.Image = cmp.Or(r.Image, "debian:stable")
	if imageName.MatchString(cfg.Image) {
		r.Image = cfg.Image
	}
	// Build steps are written for a sandbox's folders, and only the verifier can read a hang, a
	// bug that comes and goes, a sanitizer's report or an HTTP exchange.
	if r.Check != nil && len(cfg.Build)+len(cfg.Prepare) == 0 && !reproducer.GetHang() && reproducer.GetIntermittent() == nil {
		for _, id := range tests {
			r.checks = append(r.checks, r.Check(id))
		}
	}
	return r
}

func (r *recipe) script(v *pb.Verification) string {
	script := "# What the other scripts need to know about this incident.\n"
	script += fmt.Sprintf("verdict=%s\nheld_out=%s\ntools=%s\nhas_checks=%t\n", text.ShellWords(cmp.Or(wording.Of(v.GetVerdict()), "none")),
		text.ShellWords(r.cfg.HeldOut), text.ShellWords(strings.Join(r.Tools, " ")), len(r.checks) > 0)
	script += fmt.Sprintf("installed=%s\nlocate=(%s)\n", text.ShellWords(config.InstalledFolder()), text.ShellWords(r.Locate...))
	script += "each_check() {\n  :\n"
	for _, c := range r.checks {
		script += fmt.Sprintf("  \"$1\" %s\n", text.ShellWords(slices.Concat([]string{c.Passed, c.Failed, "env"}, r.cfg.Env, c.Command)...))
	}
	return script + "}\n"
}

func (r *recipe) containerfile() string {
	file := "# In the unpacked bundle:\n#   podman build -t evidence . && podman run --rm --network none evidence\n"
	if len(r.checks) == 0 {
		file += "# This reproducer is read by Patchlane itself, so the image needs patchlane, bubblewrap and the\n# target's tools. Without them verify.sh ends inconclusive.\n"
	}
	file += fmt.Sprintf("ARG IMAGE=%s\nFROM $IMAGE\n", r.Image) +
		"RUN command -v git || (apt-get update && apt-get install -y git)\n" +
		"COPY . /evidence\nWORKDIR /source\nRUN tar -xf /evidence/" + baseFile + "\n"
	for _, command := range r.Install {
		file += "RUN " + text.ShellWords(command...) + "\n"
	}
	return file + `CMD ["bash", "/evidence/verify.sh", "--no-sandbox", "/source"]` + "\n"
}
