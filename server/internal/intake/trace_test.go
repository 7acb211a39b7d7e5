package intake

import (
	"fmt"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

var traces = map[string]struct{ report, title, leads string }{
	"Go": {`2026/03/14 09:30:00 http: panic serving 203.0.113.7:4711: runtime error: index out of range [3] with length 3
goroutine 7 [running]:
panic({0x6a3b20?, 0xc000014108?})
	/usr/local/go/src/runtime/panic.go:770 +0x132
example.com/shop/cart.(*Cart).Total(0xc000012345, {0x0, 0x1})
	/srv/shop/cart/cart.go:12 +0x1d
main.serve(...)
	/srv/shop/main.go:30
net/http.HandlerFunc.ServeHTTP(0x0?)
	/usr/local/go/src/net/http/server.go:2166 +0x29

goroutine 1 [IO wait]:
main.main()
	/srv/shop/main.go:9 +0x25`, "panic: runtime error: index out of range [3] with length 3", "cart/cart.go:12 main.go:30"},
	"Python": {`Traceback (most recent call last):
  File "/srv/shop/store.py", line 4, in load
    return rows["total"]
           ~~~~^^^^^^^^^
KeyError: 'total'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/usr/lib/python3.11/site-packages/flask/app.py", line 880, in dispatch
    return view()
  File "/home/ann/shop/cart.py", line 12, in total
    raise
shop.DoesNotExist: no cart for ann@example.com`, "shop.DoesNotExist: no cart for [withheld]", "~/shop/cart.py:12 store.py:4"},
	"Node": {`TypeError: Cannot read properties of undefined (reading 'total')
    at Cart.sum (/srv/shop/lib/my cart.js:12:5)
    at Array.map (<anonymous>)
    at async file:///srv/shop/index.mjs:3:1
    at next (/srv/shop/node_modules/express/lib/route.js:149:13)
    at Module._compile (node:internal/modules/cjs/loader:1256:14) {`, "TypeError: Cannot read properties of undefined (reading 'total')", "lib/my cart.js:12 index.mjs:3"},
	"Node, with a class": {"NoCart [Error]: it is gone\n    at /srv/shop/a.js:1:123 {", "NoCart [Error]: it is gone", "a.js:1"},
	"Firefox":            {"RangeError: invalid array length\nsum@https://shop.example/js/cart.js?user=ann:12:5", "RangeError: invalid array length", "/js/cart.js:12"},
	"Java": {`Exception in thread "main" java.lang.IllegalStateException: no cart for Ann Olsen
	at com.shop.Cart$Line.total(Cart.java:12) ~[shop.jar:1.0]
	at java.base/java.util.ArrayList.forEach(ArrayList.java:1511)
Caused by: java.lang.NullPointerException: Cannot invoke "String.length()" because "code" is null
	at app//com.shop.tax.Rate.<init>(Rate.kt:7)
	... 2 more`, "java.lang.IllegalStateException: no cart for [withheld]", "com/shop/Cart.java:12 com/shop/tax/Rate.kt:7"},
}

func TestAStackTraceIsAFindingHoweverItWasPasted(t *testing.T) {
	prefixed := func(prefix string) func(string) string {
		return func(s string) string { return prefix + strings.ReplaceAll(s, "\n", "\n"+prefix) }
	}
	for language, c := range traces {
		for how, paste := range map[string]func(string) string{
			"as it is":   func(s string) string { return s },
			"indented":   prefixed("    "),
			"in a log":   func(s string) string { return prefixed("web-1  | ")("login by ann\n" + s + "\nlogout by ann") },
			"on Windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", " \r\n") },
			"fenced":     func(s string) string { return "```\n" + s + "\n```\n" },
		} {
			t.Run(language+" "+how, func(t *testing.T) {
				f := readOne(t, paste(c.report), Options{Root: "/srv/shop"})
				wantLeads(t, f, c.leads)
				whole := strings.ToLower(fmt.Sprint(f))
				if f.Title != c.title || strings.Contains(strings.ReplaceAll(whole, "cannot", ""), "ann") || strings.Contains(whole, "203.0") {
					t.Errorf("finding = %v", f)
				}
			})
		}
	}
}

func TestMessagesKeepTheirWordingAndLosePersonalValues(t *testing.T) {
	for message, want := range map[string]string{
		`'NoneType' object has no attribute 'total'`:             `'NoneType' object has no attribute 'total'`,
		`can't parse '1.5k', it isn't like '12,50'`:              `can't parse '1.5k', it isn't like '12,50'`,
		`class java.lang.String cannot be cast`:                  `class java.lang.String cannot be cast`,
		"IOException: No cart for Zoe\u0308":                     "IOException: No cart for [withheld]",
		`Ann Olsen has no cart`:                                  `[withheld] has no cart`,
		`no cart for Åse or 'Bo' or "ann olsen"`:                 `no cart for [withheld] or '[withheld]' or [withheld]`,
		`card 4111 1111 1111 1111, phone +47 (555) 010-999`:      `card [withheld], phone [withheld]`,
		`from 2001:db8::1 to https://x.example/u/ann`:            `from [withheld] to [withheld]`,
		`order c88213 of username=ann, token=abc in /home/ann/x`: `order [withheld] of username=[withheld], token=[withheld] in ~/x`,
	} {
		if got := withoutPersonalData(message, nil); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASentryEventGivesItsStackAndNothingOfItsUser(t *testing.T) {
	event := fixture(t, "sentry.json")
	fromAPI := strings.NewReplacer(`"event_id"`, `"eventID"`, `"lineno"`, `"lineNo"`, `"in_app"`, `"inApp"`,
		`"exception": {"values": [`, `"entries": [{"type": "exception", "data": {"values": [`, "\n  ]}\n}", "]}}]}").Replace(event)
	for _, report := range []string{event, fromAPI, `{"action": "triggered", "data": {"event": ` + event + `}}`} {
		f := readOne(t, report, Options{})
		wantLeads(t, f, "shop/cart.py:12 shop/views.py:20 shop/store.py:4")
		for _, private := range []string{"PRIVATE", "zanzibar", "ann@", "203.0", "elmweg", "oslo", "shop.example"} {
			if strings.Contains(fmt.Sprint(f), private) {
				t.Errorf("%s is in %v", private, f)
			}
		}
		if !strings.HasPrefix(f.Title, "LookupError: no ") || f.Severity != pb.Severity_SEVERITY_HIGH || !strings.Contains(f.Evidence[0].Text, "KeyError: 'total'") {
			t.Errorf("finding = %v", f)
		}
	}
	if _, err := ReadFindings("event", strings.NewReader(`{"event_id": "1", "type": "transaction"}`), Options{}); err == nil || !strings.Contains(err.Error(), "no exception") {
		t.Errorf("an event with no failure: %v", err)
	}
}

func TestADescriptionIsKeptAndATraceInItIsRead(t *testing.T) {
	plain, withTrace := &pb.Finding{}, &pb.Finding{}
	const words = "Total(1000000, 30) is wrong at 09:30:15\nIt should be 999970."
	Describe(plain, words, "")
	if plain.Title != "Total(1000000, 30) is wrong at 09:30:15" || plain.Description != words || len(plain.Leads) > 0 {
		t.Errorf("finding = %v", plain)
	}
	Describe(withTrace, "Checkout fails for bo@example.com\n"+traces["Python"].report+"\nIt should give 1500.", "/srv/shop")
	wantLeads(t, withTrace, traces["Python"].leads)
	if withTrace.Description != "Checkout fails for [withheld]\nIt should give 1500." || strings.Contains(fmt.Sprint(withTrace), "example.com") {
		t.Errorf("finding = %v", withTrace)
	}
}

func TestLeadsAreLocatedInTheRepository(t *testing.T) {
	files := []string{"index.js", "shop/cart.py", "old/cart.py", "src/main/java/com/shop/Cart.java", "a/util.go", "b/util.go"}
	for reported, want := range map[string]string{
		"/srv/app/shop/cart.py":        "shop/cart.py",
		"com/shop/Cart.java":           "src/main/java/com/shop/Cart.java",
		"/app/index.js":                "index.js",
		"/app/node_modules/x/index.js": "/app/node_modules/x/index.js",
		"/app/other/cart.py":           "/app/other/cart.py",
		"util.go":                      "util.go",
		"":                             "",
	} {
		f := &pb.Finding{Leads: []*pb.Lead{{Path: reported}}}
		if got := LocateLeads(f, func() []string { return files }).Leads[0].Path; got != want || f.Leads[0].Path != reported {
			t.Errorf("%s became %s", reported, got)
		}
	}
}

func TestASARIFBaseMayBeASubfolder(t *testing.T) {
	for base, want := range map[string]string{"file:///r/src/": "src/k.go:3", "file:///r/src": "src/k.go:3", "file:///r": "k.go:3", "file:///ci/": "k.go:3"} {
		wantLeads(t, readOne(t, `{"version": "2.1.0", "runs": [{"originalUriBaseIds": {"B": {"uri": "`+base+`"}}, "results": [{"ruleId": "r", "locations": [
			{"physicalLocation": {"artifactLocation": {"uri": "k.go", "uriBaseId": "B"}, "region": {"startLine": 3}}}]}]}]}`, Options{Root: "/r"}), want)
	}
}
