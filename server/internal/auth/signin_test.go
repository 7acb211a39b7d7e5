package auth

import "testing"

func TestASignInReturnsOnlyToAPageOfThisServer(t *testing.T) {
	for to, want := range map[string]string{
		"/incidents/7?view=decide": "/incidents/7?view=decide",
		"":                         "/",
		"*":                        "/",
		"incidents":                "/",
		"https://example.com/a":    "/",
		"//example.com":            "/",
		`/\example.com`:            "/",
		"/\t/example.com":          "/",
		"/?a#signin=other":         "/",
	} {
		if got := localPage(to); got != want {
			t.Errorf("%q leads to %q, want %q", to, got, want)
		}
	}
}
