package search

import "testing"

func TestSameCode(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"i <= n", "i < n+1", true},
		{"i <= n", "i-1 < n", true},
		{"a != b", "!(b == a)", true},
		{"len(s) > 0", "len(s) != 0", true},
		{"f(x+1, y)", "f(1+x, y)", true},
		{"!(a || b)", "!a && !b", true},
		{"n > 0", "n != 0", false},
		{"n >= 500", "n > 500", false},
		{"n == 500", "n >= 500", false},
		{"a/b", "b/a", false},
		{"f(x, y)", "f(y, x)", false},
		{"s[i:]", "s[:i]", false},
		{"a == b && c == d && e == f", "a == b && c == d", false},
		{"func() { n++ }", "func() { n-- }", false},
	} {
		if sameCode(c.a, c.b) != c.same {
			t.Errorf("%s and %s: want same=%v", c.a, c.b, c.same)
		}
	}
}
