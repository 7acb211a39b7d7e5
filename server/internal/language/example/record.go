package example

import (
	"bytes"
	"encoding/json"
	"time"
)

// Record is one line of JSON that instrumented code appends to the file named by RecordVariable.
// Each has one of these members:
//
//	{"start": 0}
//	{"input": {"site": "a_test.py:7:4#0", "nth": 0, "slot": "parse#0", "value": {"kind": "string", "text": "1k"}}}
//	{"call": {"site": "a_test.py:7:4", "path": "a_test.py", "line": 7, "text": "parse('1k')", "callee": "product"}}
//	{"return": {"call": 0, "outcome": "returned", "result": "1000", "state": ["units.used = 1"], "blocks": [3, 4]}}
//	{"failed": true}
//	{"end": {"micros": 840}}
//
// A process may die at any moment, so "start" and "call" must have reached the file before the
// code that they announce runs. What is missing then tells which trial and call it died in.
type Record struct {
	// Start begins the trial at this position of the file named by TrialsVariable.
	Start *int `json:"start"`
	// Input comes before the call that takes it.
	Input *Input `json:"input"`
	Call  *Call  `json:"call"`
	// Return completes a call, however it ended.
	Return *Return `json:"return"`
	// Failed says that an assertion which would have ended the test was passed over.
	Failed bool `json:"failed"`
	End    *End `json:"end"`
}

// Return holds the members of a Call that are known once it has ended.
type Return struct {
	// Call counts from 0 the "call" records of the trial.
	Call    int             `json:"call"`
	Outcome Outcome         `json:"outcome"`
	Result  string          `json:"result"`
	State   []string        `json:"state"`
	Where   string          `json:"where"`
	Blocks  []int           `json:"blocks"`
	Detail  json.RawMessage `json:"detail"`
	// Late gives another outcome, result and place to a call that has ended: what it left running has crashed.
	Late bool `json:"late"`
}

// End closes a trial.
type End struct {
	Micros int64 `json:"micros"`
	// Outcome is Hung or Exhausted if a watchdog ended the trial, and is given to the calls that are
	// still under way. The process may then exit, and is started again for the trials that are left.
	Outcome Outcome `json:"outcome"`
}

// recording is the state of reading one process's records.
type recording struct {
	runs []Run
	// current is the trial that has started and not ended.
	current *Run
	open    map[int]bool
	failed  bool
	// started counts the trials up to the last that started.
	started int
}

// readRecords passes over what is malformed: the code under test can write to the file too.
func readRecords(records []byte, trials int) *recording {
	r := &recording{runs: make([]Run, trials)}
	for line := range bytes.Lines(records) {
		var record Record
		if json.Unmarshal(line, &record) == nil {
			r.add(record)
		}
	}
	return r
}

func (r *recording) add(record Record) {
	run := r.current
	switch {
	case record.Start != nil && *record.Start >= r.started && *record.Start < len(r.runs):
		r.current, r.open, r.failed = &r.runs[*record.Start], map[int]bool{}, false
		r.current.Ran, r.started = true, *record.Start+1
	case run == nil:
	case record.Input != nil:
		record.Input.Call = len(run.Calls)
		run.Inputs = append(run.Inputs, *record.Input)
	case record.Call != nil:
		record.Call.Depth, record.Call.AfterFailure = len(r.open), r.failed
		r.open[len(run.Calls)] = true
		run.Calls = append(run.Calls, *record.Call)
	case record.Return != nil && r.open[record.Return.Call]:
		ended, call := record.Return, &run.Calls[record.Return.Call]
		call.Outcome, call.Result, call.State, call.Where, call.Blocks = ended.Outcome, ended.Result, ended.State, ended.Where, ended.Blocks
		call.Detail = ended.Detail
		delete(r.open, ended.Call)
	case record.Return != nil && record.Return.Late && record.Return.Call >= 0 && record.Return.Call < len(run.Calls):
		ended, call := record.Return, &run.Calls[record.Return.Call]
		call.Outcome, call.Result, call.Where = ended.Outcome, ended.Result, ended.Where
	case record.Failed:
		r.failed = true
	case record.End != nil:
		run.Duration = time.Duration(record.End.Micros) * time.Microsecond
		r.end(record.End.Outcome, "", "")
	}
}

// end closes the current trial, and gives an outcome to the calls that are under way.
func (r *recording) end(outcome Outcome, result, where string) {
	for index := range r.open {
		call := &r.current.Calls[index]
		call.Outcome, call.Result, call.Where = outcome, result, where
	}
	r.current = nil
}
