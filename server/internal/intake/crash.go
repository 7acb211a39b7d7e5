package intake

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/input"
)

var (
	goFuzzFailure = regexp.MustCompile(`(?m)--- FAIL: (Fuzz\w*)`)
	goFuzzInput   = regexp.MustCompile(`Failing input written to (\S+)`)
	goPackage     = regexp.MustCompile(`(?m)^FAIL\s+(\S+)\s+\d`)
	goCause       = regexp.MustCompile(`(?m)(?:panic|fatal error): .*|^\s+\w+_test\.go:\d+: .*|fuzzing process hung.*`)
	goFrame       = regexp.MustCompile(`(?m)^\s*(\S+)\(.*\)\n\s+(\S.*\.go):(\d+)`)
	goTestLine    = regexp.MustCompile(`(?m)^\s+(\w+_test\.go):(\d+): (.*)`)

	nativeCause    = regexp.MustCompile(`(?:ERROR|WARNING): (?:\w+Sanitizer|libFuzzer): .*|runtime error: .*`)
	nativeSummary  = regexp.MustCompile(`SUMMARY: (.*)`)
	nativeInput    = regexp.MustCompile(`Test unit written to (\S+)`)
	nativeFrame    = regexp.MustCompile(`(?m)^\s*#\d+ (?:0x[0-9a-f]+ in )?(.+?) (\S+?):(\d+)(?::\d+)?(?: \(.*\))?$`)
	terminalColour = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// toolFrame matches the code of the fuzzer, the sanitizer or the language, where no fix lies.
	toolFrame = regexp.MustCompile(`^(?:runtime|testing|reflect)[./]|^panic$|^(?:__|_start|fuzzer::)|/compiler-rt/|/libsanitizer/|/sysdeps/|/csu/`)
)

// Crash is what it takes to repeat a crash.
type Crash struct {
	// Input is nil if none was given.
	Input []byte
	// Package is the folder, in the tree, of a Go fuzz test. Without it, Module finds the folder
	// from the report; without both it is the root.
	Package, Module string
	// Build and Run are the fuzzer's commands. The input's path replaces {} in Run, or follows it.
	Build, Run []string
}

func isCrashReport(data []byte, crash Crash) bool {
	// Go's panics say "runtime error" too, and with no input one is only a stack trace.
	isPanic := crash.Input == nil && bytes.Contains(data, []byte(".go:")) && !nativeSummary.Match(data)
	return goFuzzFailure.Match(data) || nativeCause.Match(data) && !isPanic
}

func readCrash(report string, options Options) ([]*pb.Finding, error) {
	report = terminalColour.ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(report), "")
	if options.Crash.Input == nil {
		named := cmp.Or(captured(goFuzzInput, report), captured(nativeInput, report), "the file that the fuzzer saved")
		return nil, fmt.Errorf("the crash report lacks its input: give %s with --input", text.Line(named, 200))
	}
	sum := sha256.Sum256(options.Crash.Input)
	f := &pb.Finding{
		Severity: pb.Severity_SEVERITY_HIGH,
		Evidence: []*pb.Exhibit{{Name: "crash report", Text: text.Clip(report, maxExhibit)}},
		DedupKey: fmt.Sprintf("crash:%x", sum),
	}
	describe := describeNativeCrash
	if goFuzzFailure.MatchString(report) {
		describe = describeGoCrash
	}
	if err := describe(f, report, hex.EncodeToString(sum[:8]), options); err != nil {
		return nil, err
	}
	f.DedupKey += fmt.Sprintf(":%.8x", sha256.Sum256([]byte(f.Source)))
	return []*pb.Finding{f}, nil
}

func describeGoCrash(f *pb.Finding, report, inputName string, options Options) error {
	crash, test := options.Crash, text.Line(captured(goFuzzFailure, report), 150)
	if !bytes.HasPrefix(crash.Input, []byte("go test fuzz v1")) {
		return errors.New(`the input is not a file of Go's fuzzer, which starts with "go test fuzz v1"`)
	}
	folder := crash.Package
	if rest, ok := strings.CutPrefix(captured(goPackage, report), crash.Module+"/"); ok && folder == "" {
		folder = rest
	}
	f.Source = "go test -fuzz " + test
	f.Title = text.Line(test+" fails: "+cmp.Or(goCause.FindString(report), "see the report"), 200)
	f.Reproducer = &pb.Reproducer{
		Kind:  &pb.Reproducer_Tests{Tests: &pb.TestReproducer{Names: []string{test + "/" + inputName}}},
		Files: []*pb.File{{Path: path.Join(folder, "testdata/fuzz", test, inputName), Content: crash.Input}},
	}
	addFrames(f, goFrame, report, options.Root)
	for _, line := range goTestLine.FindAllStringSubmatch(report, maxLeads) {
		addLead(f, &pb.Lead{Path: path.Join(folder, line[1]), Line: int32(input.Atoi(line[2])), Note: line[3]})
	}
	return nil
}

func describeNativeCrash(f *pb.Finding, report, inputName string, options Options) error {
	crash, input := options.Crash, "testdata/crashes/"+inputName
	f.Source = "libFuzzer"
	f.Title = text.Line(cmp.Or(captured(nativeSummary, report), nativeCause.FindString(report)), 200)
	addFrames(f, nativeFrame, report, options.Root)
	if len(crash.Run) == 0 {
		return errors.New("the crash report lacks the command that runs the fuzzer on an input: give it with --run, and its build with --build")
	}
	run := slices.Clone(crash.Run)
	for i := range run {
		run[i] = strings.ReplaceAll(run[i], "{}", input)
	}
	if slices.Equal(run, crash.Run) {
		run = append(run, input)
	}
	f.Reproducer = &pb.Reproducer{
		Kind:  &pb.Reproducer_Command{Command: &pb.CommandReproducer{Build: crash.Build, Run: run}},
		Files: []*pb.File{{Path: input, Content: crash.Input}},
	}
	if strings.Contains(report, "libFuzzer: timeout") {
		f.Reproducer.Hang, f.Reproducer.TimeoutSeconds = true, 30
	}
	return nil
}

func addFrames(f *pb.Finding, frame *regexp.Regexp, report, root string) {
	for _, found := range frame.FindAllStringSubmatch(report, 10*maxLeads) {
		if function, file := found[1], found[2]; !toolFrame.MatchString(function) && !toolFrame.MatchString(file) {
			addLead(f, &pb.Lead{Path: inTree(file, root), Line: int32(input.Atoi(found[3])), Note: "In the crash's stack: " + function})
		}
	}
}

// captured returns the first group of a pattern's first match.
func captured(pattern *regexp.Regexp, s string) string {
	if found := pattern.FindStringSubmatch(s); found != nil {
		return found[1]
	}
	return ""
}
