package probe

import (
	"reflect"
	"slices"

	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// call is one visit to a site.
type call struct {
	trial *trial
	site  *wire.Site
	nth   int
	// name is the function called, which may be a sibling.
	name     string
	receiver operand
	args     []operand
	// inputs wait here until the call is recorded.
	inputs []object
	// chained and given are the calls that made its operands: in place, or into a variable.
	chained map[int]*call
	given   []*call
}

// operand is a receiver or an argument, with its value.
type operand struct {
	wire.Operand
	index  int
	value  reflect.Value
	varied bool
}

// pending holds the call whose receiver has been seen and whose function has not.
var pending = map[int]*call{}

// begin returns nil if the call is of no interest. It must be called with mu held.
func begin(site int) *call {
	t := current
	if t == nil || t.full() || !t.onTestGoroutine() {
		return nil
	}
	c := &call{trial: t, site: &plan.Sites[site], nth: t.visits[site]}
	c.name, c.receiver.Operand = c.site.Name, c.site.Receiver
	t.visits[site]++
	return c
}

// On notes the variable that a method is about to be called on. A receiver lasts beyond the call,
// so it is varied in place, and put back when the trial ends.
func On[R any](site int, receiver *R) *R {
	if isMuted() {
		return receiver
	}
	mu.Lock()
	defer mu.Unlock()
	if c := begin(site); c != nil {
		pending[site] = c
		variable, was := reflect.ValueOf(receiver).Elem(), *receiver
		c.receiver.value = variable
		if c.vary(&c.receiver, "r") {
			variable.Set(c.receiver.value)
			c.receiver.value = variable
			c.trial.undo = append(c.trial.undo, func() { *receiver = was })
		}
	}
	return receiver
}

// Call returns a function that does what f does, on varied arguments and on the record.
func Call[F any](site int, f F, siblings ...F) F {
	if wrapped := wrap(site, f, siblings); wrapped != nil {
		return wrapped.(F)
	}
	return f
}

func wrap(site int, f, siblings any) any {
	if isMuted() {
		return nil
	}
	mu.Lock()
	defer mu.Unlock()
	c, function := pending[site], reflect.ValueOf(f)
	delete(pending, site)
	if c == nil {
		c = begin(site)
	}
	if c == nil || function.Kind() != reflect.Func || function.IsNil() {
		return nil
	}
	if len(c.site.Siblings) > 0 {
		to, ok := c.offer("f", "f", "", value{"name", c.name}, c.site.Siblings)
		if index := slices.Index(c.site.Siblings, to.Text); ok && index >= 0 {
			c.name, c.trial.recording, function = to.Text, true, reflect.ValueOf(siblings).Index(index)
		}
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		return c.invoke(site, function, args)
	}).Interface()
}

func (c *call) invoke(site int, function reflect.Value, args []reflect.Value) []reflect.Value {
	variadic := function.Type().IsVariadic()
	mu.Lock()
	live := current == c.trial
	if live {
		args = c.varyArguments(args, variadic)
		c.link(site)
	}
	recording := live && c.trial.recording && !c.trial.full()
	mu.Unlock()

	run := function.Call
	if variadic {
		run = function.CallSlice
	}
	if !recording {
		return run(args)
	}
	return c.record(func() []reflect.Value { return run(args) })
}

// link finds the calls that made this one's operands.
func (c *call) link(site int) {
	latest := c.trial.latest
	c.chained = map[int]*call{}
	for _, operand := range c.operands() {
		if made := latest[operand.Call]; made != nil {
			c.chained[operand.Call] = made
		}
		if made := latest[operand.From]; made != nil && !slices.Contains(c.given, made) {
			c.given = append(c.given, made)
		}
	}
	latest[site] = c
}

func (c *call) operands() []operand { return append([]operand{c.receiver}, c.args...) }

func (c *call) record(run func() []reflect.Value) (results []reflect.Value) {
	mute(true)
	announcement := object{"site": c.site.ID, "path": c.site.Path, "line": c.site.Line, "callee": c.site.Callee, "text": c.text(), "given": c.givenText()}
	before := c.state()
	var detail *wire.Detail
	if c.trial.Detail {
		detail = c.describe()
	}
	mute(false)

	index, since := c.announce(announcement)
	returned := false
	defer func() {
		panicked := recover()
		ending := object{"call": index, "blocks": blocksSince(since)}
		mute(true)
		if returned {
			changed := changedState(before, c.state())
			ending["outcome"], ending["result"] = printResults(results)
			ending["state"] = printState(changed)
			if detail != nil {
				c.addChecks(detail, results, changed)
				ending["detail"] = detail
			}
		} else if panicked != nil {
			ending["outcome"], ending["result"], ending["where"] = readPanic(panicked)
		}
		mute(false)
		mu.Lock()
		if current == c.trial {
			write(object{"return": ending})
			check(records.Flush())
		}
		mu.Unlock()
		if panicked != nil {
			panic(panicked)
		}
	}()
	results = run()
	returned = true
	return results
}

func (c *call) announce(announcement object) (index int, since uint32) {
	mu.Lock()
	defer mu.Unlock()
	if current == c.trial {
		for _, input := range c.inputs {
			write(object{"input": input})
		}
		write(object{"call": announcement})
		check(records.Flush())
	}
	c.trial.recorded++
	return c.trial.recorded - 1, nextTick()
}
