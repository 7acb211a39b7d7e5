package example

import (
	"encoding/json"
	"time"
)

// Value is an input, as text so that no language loses digits or bytes on the way.
type Value struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

// Kind says how to read a Value's text. A variation keeps its input's kind.
type Kind string

// The kinds of input.
const (
	// String is the text itself.
	String Kind = "string"
	// Bytes has one character, U+0000 to U+00FF, for each byte.
	Bytes Kind = "bytes"
	// Int is decimal digits, perhaps after a minus sign.
	Int Kind = "int"
	// Float is a finite decimal number, perhaps with an exponent. Use it for every number of a
	// language that has only one kind: a whole number is then varied mostly to whole numbers.
	Float Kind = "float"
	// Bool is "true" or "false".
	Bool Kind = "bool"
	// List is a collection, as the positions of its elements: one of three is "0,1,2". The
	// variation "2,0,0" asks for a new collection of the last element and then the first twice, and
	// "" for an empty one. A map or set counts its entries in sorted order. Elements are inputs too.
	List Kind = "list"
	// Name is one of Input.Choices: a sibling function with the same signature, or a constant of the same type.
	Name Kind = "name"
)

// Input is a value that a test handed on, and that a trial could swap.
type Input struct {
	// Site names the place, such as one argument of one call in a test file, or a field inside it.
	// It must be the same on both sides where the test file is.
	Site string `json:"site"`
	// Nth counts from 0 how often the test had come to the place before, as with rows of a table.
	Nth   int   `json:"nth"`
	Value Value `json:"value"`
	// Slot is shared by inputs that play the same part in any test, so that each can take the
	// others' values. The callee's name with the argument's position will do: "parse#0".
	Slot string `json:"slot"`
	// Label is the name of the parameter or field, if that is known.
	Label   string   `json:"label,omitempty"`
	Choices []string `json:"choices,omitempty"`
	// Call indexes the call that took it, which is the next one to start.
	Call int `json:"-"`
}

// Change swaps one input. The test's own data must stay as it was: vary a copy.
type Change struct {
	Site string `json:"site"`
	Nth  int    `json:"nth"`
	To   Value  `json:"to"`
}

// Trial is one run of one test.
//
// With no Changes it records every input and call from its start. With some it records no inputs,
// and only the calls that start once the first change is made, the one that takes it included. If a
// value does not fit, as -1 does not fit an unsigned number, that change is not made.
type Trial struct {
	Test    string   `json:"test"`
	Changes []Change `json:"changes,omitempty"`
	// Calls is the most to record. After that the test may be stopped.
	Calls int `json:"calls"`
	// TimeoutMillis is how long the test may take before it counts as hung.
	TimeoutMillis int `json:"timeout_ms"`
	// Detail is set only by a Writer, to ask its own instrumented code for Call.Detail.
	Detail bool `json:"detail,omitempty"`
}

// Run is what one trial showed.
type Run struct {
	Ran    bool
	Inputs []Input
	// Calls are in the order in which they started.
	Calls []Call
	// Duration is how long the test took.
	Duration time.Duration
}

// Call is a call that test code made, or that was made to a changed function.
type Call struct {
	// Site names the place of the call. It must be the same on both sides.
	Site string `json:"site"`
	// Path and Line are that place, for people.
	Path string `json:"path"`
	Line int    `json:"line"`
	// Text is one line in the test's own names, with values for arguments: `cache.Put("a", 3)`.
	// Calls on the two sides are compared only if their Site and Text agree, so it must hold no
	// address or other accident. Show an argument that has no short value by its name.
	Text   string `json:"text"`
	Callee Callee `json:"callee"`
	// Given, which is optional and never compared, says how the objects that Text names were made: `d = Decimal("1.5")`.
	Given string `json:"given,omitempty"`

	Outcome Outcome `json:"outcome"`
	// Result is one line of at most a few thousand characters: the value as the language would
	// write it, or "error: no such unit", "ValueError: …", "panic: index out of range". It is empty
	// if the call returns nothing. Sort maps and sets, and leave out addresses.
	Result string `json:"result"`
	// State lists what the call changed in its receiver and arguments, in a fixed order and with the
	// new values: "cache.size = 2". Leave out fields that only one side declares.
	State []string `json:"state,omitempty"`
	// Where is the innermost place in product code of a crash: "units/parse.py:31".
	Where string `json:"where,omitempty"`
	// Blocks lists, sorted and once each, the blocks that ran during the call, nested calls included.
	Blocks []int `json:"blocks,omitempty"`
	// Detail is whatever the language's own Writer needs to know of the call.
	Detail json.RawMessage `json:"detail,omitempty"`

	// Depth counts the recorded calls that were under way when it started.
	Depth int `json:"-"`
	// AfterFailure is set once the trial has gone past an assertion that would have ended the test.
	// The test may then be using values that it had no right to, so a crash proves nothing.
	AfterFailure bool `json:"-"`
}

// Callee says whose code a call goes to.
type Callee string

// The kinds of callee. Assertions and the test framework's own functions are not recorded at all.
const (
	// Product is the tree's code outside its tests.
	Product Callee = "product"
	// Helper is a function of the tests.
	Helper Callee = "helper"
	// Foreign is a library's code, or unknown. Such a call matters for its inputs, or because it
	// reaches the change, as an HTTP client does.
	Foreign Callee = "foreign"
	// Inner is a changed function, called by other product code. Recording these is optional.
	Inner Callee = "inner"
)

// Outcome is how a call ended.
type Outcome string

// The ways in which a call can end.
const (
	// Unfinished means that the trial was stopped, or the test gave up, during the call.
	Unfinished Outcome = ""
	Returned   Outcome = "returned"
	// Errored is an error that is returned, or raised on purpose: by a raise, throw or panic in the
	// tree's own code, or by a library that refuses a value in its documented way.
	Errored Outcome = "errored"
	// Crashed is a failure that nobody wrote: an index out of range, a use of nothing, a stack
	// overflow, the death of the process. When in doubt say Errored, since a new crash stops a merge.
	Crashed Outcome = "crashed"
	Hung    Outcome = "hung"
	// Exhausted means that it passed Batch.MemoryBytes.
	Exhausted Outcome = "exhausted"
)
