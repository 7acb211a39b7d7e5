// Package daytonatest is a stand-in for Daytona that really runs commands. Each of its machines is
// a folder that bubblewrap makes the root of, with this machine's /usr as the image.
package daytonatest

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// Key is the only API key that the fake accepts.
const Key = "dtn_key_of_the_fake"

// Fault is a way in which Daytona is documented, or has been reported, to misbehave.
type Fault string

// The faults that Inject can switch on.
const (
	RateLimited        Fault = "429 with a suffixed Retry-After"
	QuotaExceeded      Fault = "400 for an exhausted quota"
	CreateAnswerLost   Fault = "the sandbox is made, but the answer is a bare 502"
	StartFails         Fault = "the sandbox ends in the error state"
	NetworkBlockDenied Fault = "400 for networkBlockAll"
	NetworkBlockUnset  Fault = "networkBlockAll is echoed as false"
	DeleteConflicts    Fault = "409 while another change is under way"
	DeleteFails        Fault = "a deleted sandbox ends in the error state"
	ListIsStale        Fault = "deleted sandboxes are listed as started, and new ones not at all"
	SnapshotInactive   Fault = "an idle snapshot has turned inactive"
	SnapshotBuildFails Fault = "the snapshot ends in build_failed"
	DaemonDies         Fault = "the command runs, but the answer is a bare 502"
	ExitCodeMissing    Fault = "the answer has no exitCode"
	StartOfExecFails   Fault = "200 with exitCode -1"
	ExecTimesOut       Fault = "408 with no output"
	UploadPartlyFails  Fault = "400 with a list of errors"
	DownloadCutShort   Fault = "the connection ends within a file"
)

// Fake is one Daytona account.
type Fake struct {
	// URL is the API's address.
	URL string
	// Observe, if set before the first request, sees each request with its answer.
	Observe func(r *http.Request, body []byte, answer *httptest.ResponseRecorder)

	origin, dir string
	mu          sync.Mutex
	faults      map[Fault]int
	machines    []*machine
	snapshots   map[string]*snapshot
}

// Start starts a fake that ends with the test.
func Start(t testing.TB) *Fake {
	dir, err := os.MkdirTemp("", "daytona")
	if err != nil {
		t.Fatal(err)
	}
	f := &Fake{dir: dir, faults: map[Fault]int{}, snapshots: map[string]*snapshot{}}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]http.HandlerFunc{
		"POST /api/sandbox": f.createMachine, "GET /api/sandbox": f.listMachines,
		"GET /api/sandbox/{id}": f.getMachine, "DELETE /api/sandbox/{id}": f.deleteMachine,
		"POST /api/snapshots": f.createSnapshot, "GET /api/snapshots/{id}": f.changeSnapshot,
		"DELETE /api/snapshots/{id}": f.changeSnapshot, "POST /api/snapshots/{id}/activate": f.changeSnapshot,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			handle(w, r)
		})
	}
	mux.HandleFunc("POST /toolbox/{id}/process/execute", f.onMachine(f.execute))
	mux.HandleFunc("POST /toolbox/{id}/files/bulk-upload", f.onMachine(f.upload))
	mux.HandleFunc("GET /toolbox/{id}/files/download", f.onMachine(f.download))
	server := httptest.NewServer(f.guard(mux))
	f.origin, f.URL = server.URL, server.URL+"/api"
	t.Cleanup(func() {
		f.mu.Lock()
		for _, m := range f.machines {
			m.end()
		}
		f.mu.Unlock()
		server.Close()
		_ = folder.Remove(dir)
	})
	return f
}

func (f *Fake) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+Key:
			refuse(w, r, http.StatusUnauthorized, "Invalid credentials")
		case f.strikes(RateLimited):
			w.Header().Set("Retry-After-sandbox-create", "1")
			refuse(w, r, http.StatusTooManyRequests, "Rate limit exceeded")
		case f.Observe == nil:
			next.ServeHTTP(w, r)
		default:
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			f.Observe(r, body, answer)
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes())
		}
	})
}

// Inject makes a fault happen the next few times that it can.
func (f *Fake) Inject(fault Fault, times int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[fault] = times
}

// Pending returns how many times a fault has yet to happen.
func (f *Fake) Pending(fault Fault) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.faults[fault]
}

func (f *Fake) strikes(fault Fault) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.strikesLocked(fault)
}

func (f *Fake) strikesLocked(fault Fault) bool {
	if f.faults[fault] == 0 {
		return false
	}
	f.faults[fault]--
	return true
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	answer(w, status, map[string]any{"statusCode": status, "error": http.StatusText(status), "message": message, "path": r.URL.Path, "timestamp": time.Now()})
}
