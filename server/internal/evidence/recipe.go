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
	"github.com/patchlane/patchlane/server/internal/target/config"
	"github.com/patchlane/patchlane/server/internal/tree"
)

var imageName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./:@-]*$`)

// recipe is how verify.sh runs a reproducer with the language's own tools. One with no checks has
// no such way, and verify.sh hands over to `patchlane evidence rerun`.
type recipe struct {
	cfg     *config.Config
	image   string
	tools   []string
	install [][]string
	checks  []check
}

// check is one command, with the lines that it prints when its test passes and fails. The patterns
// are POSIX extended ones. Neither an exit status nor silence is enough for a reading.
type check struct {
	command        []string
	passed, failed string
}

func newRecipe(cfg *config.Config, frozen *tree.Tree, reproducer *pb.Reproducer, tests []string) *recipe {
	r := &recipe{cfg: cfg, image: "debian:stable"}
	var checkOf func(id string) check
	switch cfg.Runner {
	case config.RunnerGo:
		r.image, r.tools, checkOf = "golang:1", []string{"go"}, r.goCheck
		r.install = [][]string{{"go", "mod", "download"}}
	case config.RunnerPytest:
		r.image, r.tools, checkOf = "python:3", []string{"python3"}, pytestCheck
		r.install = [][]string{{"python3", "-m", "pip", "install", "pytest"}}
		if frozen.Has("requirements.txt") {
			r.install[0] = append(r.install[0], "-r", "requirements.txt")
		}
	case config.RunnerNode:
		r.image, r.tools, checkOf = "node:lts", []string{"node"}, nodeCheck
		if frozen.Has("package-lock.json") {
			r.install = [][]string{{"npm", "ci", "--ignore-scripts"}}
		}
	}
	if imageName.MatchString(cfg.Image) {
		r.image = cfg.Image
	}
	// Build steps are written for a sandbox's folders, and only the verifier can read a hang, a
	// bug that comes and goes, a sanitizer's report or an HTTP exchange.
	if checkOf != nil && len(cfg.Build)+len(cfg.Prepare) == 0 && !reproducer.GetHang() && reproducer.GetIntermittent() == nil {
		for _, id := range tests {
			r.checks = append(r.checks, checkOf(id))
		}
	}
	return r
}

func (r *recipe) goCheck(id string) check {
	dir, name, _ := strings.Cut(id, ":")
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	command := []string{"go", "test", "-count=1", "-vet=off", "-v", "-run", strings.Join(levels, "/")}
	if len(r.cfg.Go.Tags) > 0 {
		command = append(command, "-tags="+strings.Join(r.cfg.Go.Tags, ","))
	}
	if r.cfg.Go.Race {
		command = append(command, "-race")
	}
	line := regexp.QuoteMeta(name) + ` \(`
	return check{append(command, "./"+dir), "^ *--- PASS: " + line, "^ *--- FAIL: " + line + "|^(panic|fatal error): "}
}

func pytestCheck(id string) check {
	line := " " + regexp.QuoteMeta(id) + `($| |\[)`
	return check{[]string{"python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "--color=no", "-rA", id}, "^PASSED" + line, "^FAILED" + line}
}

func nodeCheck(id string) check {
	file, name, _ := strings.Cut(id, "::")
	levels := strings.Split(name, " > ")
	line := "ok [0-9]+ - " + regexp.QuoteMeta(levels[len(levels)-1]) + "$"
	return check{[]string{"node", "--test", "--test-reporter=tap", "./" + file}, "^ *" + line, "^ *not " + line}
}

func (r *recipe) script(v *pb.Verification) string {
	script := "# What the other scripts need to know about this incident.\n"
	script += fmt.Sprintf("verdict=%s\nheld_out=%s\ntools=%s\nhas_checks=%t\n", text.ShellWords(cmp.Or(wording.Of(v.GetVerdict()), "none")),
		text.ShellWords(r.cfg.HeldOut), text.ShellWords(strings.Join(r.tools, " ")), len(r.checks) > 0)
	script += "each_check() {\n  :\n"
	for _, c := range r.checks {
		script += fmt.Sprintf("  \"$1\" %s\n", text.ShellWords(slices.Concat([]string{c.passed, c.failed, "env"}, r.cfg.Env, c.command)...))
	}
	return script + "}\n"
}

func (r *recipe) containerfile() string {
	file := "# In the unpacked bundle:\n#   podman build -t evidence . && podman run --rm --network none evidence\n"
	if len(r.checks) == 0 {
		file += "# This reproducer is read by Patchlane itself, so the image needs patchlane, bubblewrap and the\n# target's tools. Without them verify.sh ends inconclusive.\n"
	}
	file += fmt.Sprintf("ARG IMAGE=%s\nFROM $IMAGE\n", r.image) +
		"RUN command -v git || (apt-get update && apt-get install -y git)\n" +
		"COPY . /evidence\nWORKDIR /source\nRUN tar -xf /evidence/" + baseFile + "\n"
	for _, command := range r.install {
		file += "RUN " + text.ShellWords(command...) + "\n"
	}
	return file + `CMD ["bash", "/evidence/verify.sh", "--no-sandbox", "/source"]` + "\n"
}
