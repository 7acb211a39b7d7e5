package proof

import "testing"

func FuzzReplayReport(f *testing.F) {
	f.Add(`{"attacks": 2, "attacksSucceeded": 1}`)
	f.Add("a log line\n" + `{"attacks": 1, "attacksSucceeded": 2}`)
	f.Fuzz(func(t *testing.T, output string) {
		if report, err := readReplayReport([]byte(output)); err == nil && report.AttacksSucceeded > report.Attacks {
			t.Errorf("accepted %v", report)
		}
	})
}
