package probe

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/patchlane/patchlane/server/internal/language/golang/vary/probe/wire"
)

// text gives the call in the test's own names, with values for the operands that have short ones.
func (c *call) text() string {
	args := make([]string, len(c.args))
	for i, arg := range c.args {
		args[i], _ = c.operandText(arg, false)
	}
	if c.site.Spread && len(args) > 0 {
		args[len(args)-1] += "..."
	}
	callee := c.name
	if c.receiver.Source != "" {
		receiver, _ := c.operandText(c.receiver, true)
		callee = receiver + "." + callee
	}
	return callee + "(" + strings.Join(args, ", ") + ")"
}

func (c *call) operandText(o operand, isReceiver bool) (text string, isValue bool) {
	var plain bool
	if o.value.IsValid() {
		_, plain = plainLiteral(concrete(o.value))
	}
	if made := c.chained[o.Call]; made != nil && !plain {
		return made.text(), false
	}
	// An object that a call made is known by its name, and one that is only written to has no value yet.
	if !o.value.IsValid() || o.From != wire.NoSite && !plain || strings.HasPrefix(o.Source, "&") && o.Vary != wire.Parts || isReceiver && o.Vary == wire.Nothing {
		return o.Source, false
	}
	// A time that was read from the clock is another in the next run.
	if when, isTime := o.value.Interface().(time.Time); isTime && when != when.Round(0) {
		return o.Source, false
	}
	text, ok := show(o.value, isReceiver)
	switch {
	case !ok || !plain && (len(text) > longestInline || strings.HasSuffix(text, "{}")):
		return o.Source, false
	case isReceiver && plain:
		return concrete(o.value).Type().Name() + "(" + text + ")", true
	}
	return text, true
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface && !v.IsNil() {
		return v.Elem()
	}
	return v
}

// givenText gives the calls that made the variables in the text, if they took any values.
func (c *call) givenText() string {
	var made []string
	for _, earlier := range c.given {
		if c.names(earlier) && earlier.hasValues() {
			made = append(made, earlier.site.Defines+" := "+earlier.text())
		}
	}
	return strings.Join(made, "; ")
}

func (c *call) names(earlier *call) bool {
	for i, o := range c.operands() {
		if o.From != wire.NoSite && &plan.Sites[o.From] == earlier.site {
			_, isValue := c.operandText(o, i == 0)
			return !isValue
		}
	}
	return false
}

func (c *call) hasValues() bool {
	for _, arg := range c.args {
		if _, isValue := c.operandText(arg, false); isValue {
			return true
		}
	}
	for _, made := range c.chained {
		if made.hasValues() {
			return true
		}
	}
	return false
}

var errorType = reflect.TypeOf((*error)(nil)).Elem()

func printResults(results []reflect.Value) (outcome, text string) {
	var shown []string
	for _, result := range results {
		text, ok := show(result, false)
		switch {
		case result.Type() == errorType && !result.IsNil():
			return "errored", text
		case result.Type() == errorType && len(results) > 1:
		case result.Type() == errorType:
			shown = append(shown, "no error")
		case ok:
			shown = append(shown, text)
		default:
			shown = append(shown, fmt.Sprint("a ", result.Type()))
		}
	}
	return "returned", strings.Join(shown, ", ")
}
