package daytona

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona/daytonatest"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// open takes "URL CACHE", where the URL "live" is Daytona itself.
func open(setting string) (sandbox.Provider, error) {
	url, cacheDir, _ := strings.Cut(setting, " ")
	if url == "live" {
		return New(Options{Key: os.Getenv("PATCHLANE_LIVE_DAYTONA_KEY"), CacheDir: cacheDir, MemoryGiB: 1, CPUs: 1, DiskGiB: 3})
	}
	provider, err := New(Options{URL: url, Key: daytonatest.Key, CacheDir: cacheDir})
	if err == nil {
		provider.client.pause = time.Millisecond
	}
	return provider, err
}

func TestMain(m *testing.M) {
	sandboxtest.Main(open)
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start returns a fake, which must have no sandbox left at the end, and a provider on it.
func start(t *testing.T) (*daytonatest.Fake, *Provider) {
	fake := daytonatest.Start(t)
	provider, err := open(fake.URL + " " + t.TempDir())
	must(t, err)
	t.Cleanup(func() {
		if left := fake.Living(); len(left) > 0 {
			t.Errorf("sandboxes are left: %+v", left)
		}
	})
	return fake, provider.(*Provider)
}

var exempt = map[string]string{"CommandsDieWithTheirOwner": "a remote command runs on until its time limit, Sweep or auto-stop"}

func TestConformance(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	sandboxtest.Run(t, sandboxtest.Backend{Open: open, Setting: fake.URL + " " + provider.options.CacheDir, Exempt: exempt})
}

func TestASandboxCannotBeForgotten(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	box := sandboxtest.Create(t, provider, sandbox.Spec{Role: "verifier"})
	asked := fake.Living()[0]
	if !asked.NetworkBlockAll || *asked.AutoStopInterval <= 0 || *asked.AutoDeleteInterval != 0 || *asked.TTLMinutes <= 0 || asked.Labels[roleLabel] != "verifier" {
		t.Errorf("asked for %+v", asked)
	}
	if seen := sandboxtest.Output(t, box, "env; ls /"); strings.Contains(seen, "DAYTONA") || strings.Contains(seen, "patchlane") {
		t.Errorf("a command sees the machine:\n%s", seen)
	}
}

func TestPassingFaultsAreRiddenOut(t *testing.T) {
	t.Parallel()
	for _, fault := range []daytonatest.Fault{daytonatest.RateLimited, daytonatest.CreateAnswerLost, daytonatest.DeleteConflicts, daytonatest.SnapshotInactive} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			fake, provider := start(t)
			fake.Inject(fault, 1)
			for range 2 {
				box := sandboxtest.Create(t, provider, sandbox.Spec{})
				if living := fake.Living(); len(living) != 1 {
					t.Errorf("one Create made %d sandboxes", len(living))
				}
				must(t, box.Destroy(t.Context()))
			}
			if fake.Pending(fault) > 0 {
				t.Error("the fault never happened")
			}
		})
	}
}

func TestFaultsInCreateAreNamedAndLeaveNothing(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	for _, c := range []struct {
		fault daytonatest.Fault
		want  string
	}{
		{daytonatest.SnapshotBuildFails, "a step failed"},
		{daytonatest.QuotaExceeded, "Raise the account's quota"},
		{daytonatest.StartFails, "the runner failed"},
		{daytonatest.NetworkBlockDenied, "cannot be overridden"},
		{daytonatest.NetworkBlockUnset, "did not block"},
		{daytonatest.UploadPartlyFails, "could not be written"},
	} {
		fake.Inject(c.fault, 1)
		if _, err := provider.Create(t.Context(), sandbox.Spec{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v", c.fault, err)
		}
	}
	provider.client.key = "dtn_wrong"
	if _, err := provider.Create(t.Context(), sandbox.Spec{}); !errors.Is(err, sandbox.ErrUnavailable) || strings.Contains(err.Error(), "dtn_wrong") {
		t.Errorf("a wrong key gave %v", err)
	}
}

func TestFaultsInExecAreErrorsAndNeverRepeated(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	box := sandboxtest.Create(t, provider, sandbox.Spec{})
	faults := []daytonatest.Fault{daytonatest.DaemonDies, daytonatest.ExitCodeMissing, daytonatest.StartOfExecFails, daytonatest.ExecTimesOut, daytonatest.DownloadCutShort}
	for _, fault := range faults {
		fake.Inject(fault, 1)
		if result, err := box.Exec(t.Context(), sandboxtest.Shell("printf x >>runs")); err == nil {
			t.Errorf("%s gave the result %+v", fault, result)
		}
	}
	if runs := sandboxtest.Output(t, box, "cat runs"); len(runs) != len(faults) {
		t.Errorf("%d commands ran %d times", len(faults), len(runs))
	}
}

func TestDestroyBelievesOnlyAConfirmedDelete(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	box := sandboxtest.Create(t, provider, sandbox.Spec{})
	fake.Inject(daytonatest.DeleteFails, 1)
	if box.Destroy(t.Context()) == nil {
		t.Error("Destroy succeeded while the sandbox is there")
	}
}

func TestSweepFindsWhatOurRecordLostAndIgnoresGhosts(t *testing.T) {
	t.Parallel()
	fake, provider := start(t)
	stranger, err := open(fake.URL + " " + t.TempDir())
	must(t, err)
	theirs := sandboxtest.Create(t, stranger, sandbox.Spec{})
	var lost []string
	for range 3 {
		lost = append(lost, sandboxtest.Create(t, provider, sandbox.Spec{}).Info().ID)
	}
	must(t, os.RemoveAll(provider.claims.Dir))
	if swept, err := provider.Sweep(t.Context()); err != nil || !slices.Equal(swept, lost) {
		t.Errorf("swept %v of %v: %v", swept, lost, err)
	}
	fake.Inject(daytonatest.ListIsStale, 9)
	if swept, err := provider.Sweep(t.Context()); err != nil || len(swept) > 0 {
		t.Errorf("a stale list swept %v: %v", swept, err)
	}
	sandboxtest.Output(t, theirs, "true")
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	t.Parallel()
	if _, err := New(Options{URL: "http://daytona.invalid/api", Key: "k", CacheDir: t.TempDir()}); err == nil {
		t.Error("the key would travel unencrypted")
	}
	_, provider := start(t)
	for _, image := range []string{"golang", "golang:latest", "host:5000/golang", "golang:1\nRUN id", "--platform=x a:1"} {
		if _, err := provider.Prepare(t.Context(), sandbox.Recipe{Name: "x", Image: image}, nil); err == nil || !strings.Contains(err.Error(), "image") {
			t.Errorf("the image %q gave %v", image, err)
		}
	}
}
