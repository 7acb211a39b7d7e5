// Package wire is what the probe is told of the source that calls it, and the detail that it adds
// to its records so that a call can be written as a test.
package wire

// PlanVariable names a file that holds a Plan as JSON.
const PlanVariable = "PATCHLANE_PLAN"

// NoSite stands where no site is meant.
const NoSite = -1

// Plan describes one package's instrumented tests.
type Plan struct {
	// Root is the tree's folder, and Module the path of the module under test.
	Root, Module string
	// Sites is indexed by the number that each wrapped call passes.
	Sites []Site
	// OneSided holds the struct fields, as "Type.field", that only one side of the change declares.
	OneSided map[string]bool
	// Concurrent holds the tests that start goroutines, themselves or through helpers.
	Concurrent map[string]bool
}

// Site is a call in a test file.
type Site struct {
	ID, Path string
	Line     int
	// Callee is an example.Callee.
	Callee string
	// Package is the import path of the file's package, whose unexported names the call may use.
	Package string
	// Receiver is what stands before the dot, and Name what follows. Siblings could stand for Name.
	Receiver Operand
	Name     string
	Siblings []string `json:",omitempty"`
	Args     []Operand
	// Spread is set where the last argument is followed by "...".
	Spread bool `json:",omitempty"`
	// Defines is what the call's first result is assigned to.
	Defines string `json:",omitempty"`
}

// Operand is a receiver or an argument.
type Operand struct {
	Source string
	// Label is the parameter's name, where known.
	Label string `json:",omitempty"`
	// Call is the site that the operand is, and From the site whose result a variable holds.
	Call, From int
	Vary       Vary
}

// Vary says which of an operand's values are inputs.
type Vary int

// What may be varied.
const (
	Nothing Vary = iota
	// Text is the operand itself, if it is a string or bytes.
	Text
	// Plain is the operand itself, if it has no parts. An object that a call made keeps its invariants.
	Plain
	// Parts is the operand, its elements and its exported fields.
	Parts
)

// Detail describes a call in Go.
type Detail struct {
	// Name is the function that was called, which may be a sibling.
	Name     string
	Receiver Argument
	Args     []Argument
	// Results has "error" or "value" for each result.
	Results []string
	Checks  []Check
}

// Argument is the value that an operand had.
type Argument struct {
	// Operand indexes Site.Args, and is negative if the source has no such argument.
	Operand int
	// Literal is empty if the value cannot be written.
	Literal string
	Varied  bool
}

// Check is something that held after a call.
type Check struct {
	// Result is the index of a result. Where it is negative, Path starts with a variable's name.
	Result int
	// Path leads to the value, as in ".Items[0].Name". Want is its literal.
	Path, Want string
	// Printed compares what fmt.Sprint makes of the value, and Length its length.
	Printed, Length bool
}
