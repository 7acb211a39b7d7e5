package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/yamlfile"
	"github.com/patchlane/patchlane/server/internal/tree"
)

// DefaultVariant is the id of every case's first variant.
const DefaultVariant = "default"

// The parts of a case's folder. The underscore keeps the Go tools out.
const (
	caseFile    = "case.yaml"
	incidentDir = "_incident"
	heldOutDir  = "_held-out"
)

var idPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

// Case is a safeguard, how its failure shows, and the ways it breaks.
type Case struct {
	ID        string `yaml:"-"`
	Title     string `yaml:"title"`
	Safeguard string `yaml:"safeguard"`
	// Severity runs from 1, the worst, to 4.
	Severity int32 `yaml:"severity"`
	// Tests fail while the safeguard is broken.
	Tests   []string `yaml:"tests"`
	Symptom struct {
		Title       string `yaml:"title"`
		Description string `yaml:"description"`
	} `yaml:"symptom"`
	Alert struct {
		Name string `yaml:"name"`
		// Rule names the fraud rule that raises the alert, if one does.
		Rule     string `yaml:"rule"`
		Evidence string `yaml:"evidence"`
	} `yaml:"alert"`
	Variants []*Variant `yaml:"variants"`

	// Incident joins the engineer's tree. HeldOut never does.
	Incident *tree.Tree `yaml:"-"`
	HeldOut  *tree.Tree `yaml:"-"`
}

// Variant is one edit that breaks a safeguard. File and RootCause are its ground truth.
type Variant struct {
	ID        string `yaml:"id"`
	Title     string `yaml:"title"`
	File      string `yaml:"file"`
	Find      string `yaml:"find"`
	Replace   string `yaml:"replace"`
	RootCause string `yaml:"root_cause"`

	Case *Case `yaml:"-"`
	// start is where Find lies in the clean file.
	start int
}

// String returns "case/variant".
func (v *Variant) String() string { return v.Case.ID + "/" + v.ID }

// Bug names the variant in the contract.
func (v *Variant) Bug() *pb.Bug { return &pb.Bug{CaseId: v.Case.ID, VariantId: v.ID} }

func (v *Variant) end() int { return v.start + len(v.Find) }

// readCase reads the folder id of cases, and places its edits in project.
func readCase(cases *tree.Tree, id string, project *tree.Tree) (*Case, error) {
	name := path.Join(id, caseFile)
	file, _ := cases.File(name)
	if len(bytes.TrimSpace(file.Data)) == 0 {
		return nil, fmt.Errorf("%s is empty", name)
	}
	c := new(Case)
	if err := yamlfile.Decode(name, file.Data, c); err != nil {
		return nil, err
	}
	c.ID, c.Incident, c.HeldOut = id, cases.Sub(path.Join(id, incidentDir)), cases.Sub(path.Join(id, heldOutDir))
	for _, part := range []string{incidentDir, heldOutDir} {
		if misnamed := path.Join(id, part[1:]); cases.HasDir(misnamed) {
			return nil, fmt.Errorf("%s is not read: name it %s", misnamed, part)
		}
	}
	if err := c.resolve(project); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

func (c *Case) resolve(project *tree.Tree) error {
	switch {
	case !idPattern.MatchString(c.ID):
		return errors.New("the folder's name is the case's id, and may hold only a-z, 0-9 and dashes")
	case c.Severity < 1 || c.Severity > 4:
		return errors.New("severity must be 1 (the worst) to 4")
	case len(c.Tests) == 0 || slices.Contains(c.Tests, ""):
		return errors.New("tests must name the tests that the bug fails")
	case c.Symptom.Title == "":
		return errors.New("symptom.title is missing")
	case c.HeldOut.Len() == 0:
		return fmt.Errorf("%s holds no tests, and a fix is scored by them", heldOutDir)
	case len(c.Variants) == 0 || slices.Contains(c.Variants, nil):
		return errors.New("variants must list at least one variant, and no empty entry")
	case c.Variants[0].ID != DefaultVariant:
		return fmt.Errorf("the first variant must have the id %q, not %q", DefaultVariant, c.Variants[0].ID)
	}
	for _, v := range c.Variants {
		v.Case = c
		if c.variant(v.ID) != v {
			return fmt.Errorf("variant %q is listed twice", v.ID)
		}
		if err := v.place(project); err != nil {
			return fmt.Errorf("variant %q: %w", v.ID, err)
		}
	}
	return nil
}

func (c *Case) variant(id string) *Variant {
	for _, v := range c.Variants {
		if v.ID == id {
			return v
		}
	}
	return nil
}

// place finds the one place that the edit matches.
func (v *Variant) place(project *tree.Tree) error {
	v.File = path.Clean(strings.ReplaceAll(v.File, `\`, "/"))
	file, ok := project.File(v.File)
	switch {
	case !idPattern.MatchString(v.ID):
		return errors.New("an id may hold only a-z, 0-9 and dashes")
	case !ok || file.Mode == tree.Symlink:
		return fmt.Errorf("the project has no file %q", v.File)
	case v.Case.Incident.Has(v.File):
		return fmt.Errorf("%s holds %s, which would replace the edit", incidentDir, v.File)
	case v.Find == "" || v.Find == v.Replace:
		return errors.New("find must be set, and differ from replace")
	case v.RootCause == "":
		return errors.New("root_cause is missing")
	}
	if bytes.Contains(file.Data, []byte("\r\n")) {
		// YAML has no CRLF line ends, however the case file was saved.
		crlf := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
		v.Find, v.Replace = crlf.Replace(v.Find), crlf.Replace(v.Replace)
	}
	v.start = bytes.Index(file.Data, []byte(v.Find))
	if v.start < 0 {
		return fmt.Errorf("find matches nothing in %s; it must match exactly, tabs and spaces too", v.File)
	}
	if bytes.LastIndex(file.Data, []byte(v.Find)) != v.start {
		return fmt.Errorf("find matches more than one place in %s; add some of the text around it", v.File)
	}
	return nil
}
