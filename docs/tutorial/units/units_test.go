package units

import "testing"

func TestWhole(t *testing.T) {
	if got, err := Parse("12"); got != 12 {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := Parse("3k"); got != 3000 {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := Parse("2m"); got != 2000000 {
		t.Errorf("got %d, %v", got, err)
	}
}
