package retention

import "testing"

func TestOnlyWholeNamesAreErasedFromText(t *testing.T) {
	n := newNames([]string{"cust_1", "Zoë", "42", "+44 20 7946"})
	for text, want := range map[string]string{
		"CUST_1, cust_10, xcust_1 and key-cust_1-7": "[erased], cust_10, xcust_1 and key-[erased]-7",
		`\ncust_1 \u003ccust_1 ?q=a%20cust_1`:       `\n[erased] \u003c[erased] ?q=a%20[erased]`,
		"İ \xff ZOË Zoëy":                           "İ \xff [erased] Zoëy",
		"line 42, tel. +44 20 7946":                 "line 42, tel. [erased]",
	} {
		if got := n.replace(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
