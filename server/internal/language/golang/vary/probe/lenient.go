package probe

import "testing"

// T lets a file name the type without importing its package.
type T = testing.T

// mostFailures ends a loop that only a failed assertion would have left.
const mostFailures = 50

// Ignorer stands for a test in its assertions, and lets it go on whatever they find.
type Ignorer struct{ test any }

// Lenient wraps a *testing.T, or whatever an assertion library takes for one.
func Lenient(test any) Ignorer { return Ignorer{test} }

// These do nothing. Parallel tests would mix their records.

func (Ignorer) Parallel()             {}
func (Ignorer) Fail()                 {}
func (Ignorer) Error(...any)          {}
func (Ignorer) Errorf(string, ...any) {}
func (Ignorer) Log(...any)            {}
func (Ignorer) Logf(string, ...any)   {}

// Fatal is FailNow.
func (i Ignorer) Fatal(...any) { i.FailNow() }

// Fatalf is FailNow.
func (i Ignorer) Fatalf(string, ...any) { i.FailNow() }

// FailNow notes the failure, and ends the test only if there is nothing more to learn from it.
func (i Ignorer) FailNow() {
	mu.Lock()
	t := current
	over := t == nil
	if !over {
		t.failures++
		over = t.full() || t.failures > mostFailures
		write(object{"failed": true})
	}
	mu.Unlock()
	if test, ok := i.test.(interface{ FailNow() }); ok && over {
		test.FailNow()
	}
}

// Run runs a subtest, unless the trial has all that it came for.
func (i Ignorer) Run(name string, subtest func(*testing.T)) bool {
	mu.Lock()
	over := current != nil && current.full()
	mu.Unlock()
	if !over {
		i.test.(*testing.T).Run(name, surviving(subtest))
	}
	return true
}

// surviving keeps a test's panic from ending the process. The call that it came from has recorded it.
func surviving(test func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		defer func() { _ = recover() }()
		enter()
		test(t)
	}
}
