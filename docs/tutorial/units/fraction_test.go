package units

import "testing"

func TestFraction(t *testing.T) {
	if got, err := Parse("1.5k"); got != 1500 {
		t.Errorf("got %d, %v", got, err)
	}
}
