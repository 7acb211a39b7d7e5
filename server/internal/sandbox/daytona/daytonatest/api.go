package daytonatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox/internal/folder"
)

// Request is what the fake keeps of a request to create a sandbox.
type Request struct {
	Name, Snapshot                                   string
	Labels, Env                                      map[string]string
	NetworkBlockAll                                  bool
	AutoStopInterval, AutoDeleteInterval, TTLMinutes *int
	CPU, Memory, Disk                                *int
}

// machine changes state only when it is asked for, so that a client that does not poll gets nowhere.
type machine struct {
	Request
	id, state, next, root string
	alive                 context.Context
	end                   context.CancelFunc
	busy                  sync.RWMutex
}

// Living returns the requests of the sandboxes that have not been destroyed.
func (f *Fake) Living() (living []Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range f.machines {
		if m.state != "destroyed" {
			living = append(living, m.Request)
		}
	}
	return living
}

func (f *Fake) describe(m *machine) map[string]any {
	return map[string]any{
		"id": m.id, "name": m.Name, "state": m.state, "errorReason": map[string]string{"error": "the runner failed"}[m.state],
		"organizationId": "org", "user": "root", "target": "us", "public": false, "env": m.Env, "labels": m.Labels,
		"networkBlockAll": m.NetworkBlockAll, "cpu": 1, "gpu": 0, "memory": 1, "disk": 3, "toolboxProxyUrl": f.origin + "/toolbox/",
	}
}

func (f *Fake) find(idOrName string) *machine {
	for _, m := range f.machines {
		if m.state != "destroyed" && (m.id == idOrName || m.Name == idOrName && m.state != "destroying") {
			return m
		}
	}
	return nil
}

func (f *Fake) createMachine(w http.ResponseWriter, r *http.Request) {
	m := &machine{id: strings.ToLower(rand.Text()), state: "creating", next: "started", Request: Request{Labels: map[string]string{}, Env: map[string]string{}}}
	err := json.NewDecoder(r.Body).Decode(&m.Request)
	m.Name, m.root = cmp.Or(m.Name, m.id), filepath.Join(f.dir, m.id)
	from := f.snapshots[m.Snapshot]
	switch {
	case err != nil || m.CPU != nil || m.Memory != nil || m.Disk != nil:
		refuse(w, r, http.StatusBadRequest, "Cannot specify resources when using a snapshot")
	case from == nil || from.state != "active":
		refuse(w, r, http.StatusBadRequest, "Snapshot is not active")
	case f.find(m.Name) != nil:
		refuse(w, r, http.StatusConflict, "Sandbox with this name already exists")
	case f.strikesLocked(QuotaExceeded):
		refuse(w, r, http.StatusBadRequest, "Total memory limit exceeded. Maximum allowed: 10GiB")
	case m.NetworkBlockAll && f.strikesLocked(NetworkBlockDenied):
		refuse(w, r, http.StatusBadRequest, "Network access is restricted and cannot be overridden")
	default:
		if err := os.CopyFS(m.root, os.DirFS(from.root)); err != nil || f.strikesLocked(StartFails) {
			m.next = "error"
		}
		m.NetworkBlockAll = m.NetworkBlockAll && !f.strikesLocked(NetworkBlockUnset)
		m.alive, m.end = context.WithCancel(context.Background())
		if f.machines = append(f.machines, m); f.strikesLocked(CreateAnswerLost) {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		answer(w, http.StatusOK, f.describe(m))
	}
}

func (f *Fake) getMachine(w http.ResponseWriter, r *http.Request) {
	m := f.find(r.PathValue("id"))
	if m != nil {
		m.state = m.next
	}
	if m != nil && m.state == "destroyed" {
		m.end()
		f.mu.Unlock()
		m.busy.Lock()
		_ = folder.Remove(m.root)
		m.busy.Unlock()
		f.mu.Lock()
	}
	if m == nil || m.state == "destroyed" {
		refuse(w, r, http.StatusNotFound, "Sandbox not found")
		return
	}
	answer(w, http.StatusOK, f.describe(m))
}

func (f *Fake) deleteMachine(w http.ResponseWriter, r *http.Request) {
	switch m := f.find(r.PathValue("id")); {
	case m == nil:
		refuse(w, r, http.StatusNotFound, "Sandbox not found")
	case m.state == "destroying" || f.strikesLocked(DeleteConflicts):
		refuse(w, r, http.StatusConflict, "Sandbox state change in progress")
	default:
		if m.state, m.next = "destroying", "destroyed"; f.strikesLocked(DeleteFails) {
			m.next = "error"
		}
		answer(w, http.StatusOK, f.describe(m))
	}
}

// listMachines gives two to a page, whatever the limit.
func (f *Fake) listMachines(w http.ResponseWriter, r *http.Request) {
	var labels map[string]string
	_ = json.Unmarshal([]byte(r.FormValue("labels")), &labels)
	stale := f.strikesLocked(ListIsStale)
	page := map[string]any{"nextCursor": nil}
	items := []any{}
	at, _ := strconv.Atoi(r.FormValue("cursor"))
	for ; at < len(f.machines) && len(items) < 2; at++ {
		m := f.machines[at]
		differs := slices.ContainsFunc(slices.Collect(maps.Keys(labels)), func(name string) bool { return m.Labels[name] != labels[name] })
		if item := f.describe(m); !differs && stale == (m.state == "destroyed") {
			if items = append(items, item); stale {
				item["state"] = "started"
			}
		}
	}
	if page["items"] = items; at < len(f.machines) {
		page["nextCursor"] = strconv.Itoa(at)
	}
	answer(w, http.StatusOK, page)
}

type snapshot struct{ id, name, state, next, root string }

func (s *snapshot) describe() map[string]any {
	return map[string]any{
		"id": s.id, "name": s.name, "state": s.state, "general": false, "size": nil, "entrypoint": nil, "cpu": 1, "gpu": 0, "mem": 1, "disk": 3,
		"errorReason": map[string]string{"build_failed": "a step failed"}[s.state], "createdAt": time.Now(), "updatedAt": time.Now(),
		"lastUsedAt": nil, "sourceSandboxId": nil,
	}
}

// createSnapshot runs a Dockerfile's RUN lines, with no network.
func (f *Fake) createSnapshot(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Name       string
		Entrypoint []string
		BuildInfo  struct{ DockerfileContent string }
	}
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || f.snapshots[asked.Name] != nil {
		refuse(w, r, http.StatusConflict, "Snapshot with this name already exists")
		return
	}
	if asked.Entrypoint != nil && asked.BuildInfo.DockerfileContent != "" {
		refuse(w, r, http.StatusBadRequest, "an entrypoint cannot be given with build info")
		return
	}
	s := &snapshot{id: rand.Text(), name: asked.Name, state: "pending", next: "active"}
	s.root = filepath.Join(f.dir, s.id)
	if build(r.Context(), s.root, asked.BuildInfo.DockerfileContent) != nil || f.strikesLocked(SnapshotBuildFails) {
		s.next = "build_failed"
	}
	f.snapshots[s.name] = s
	answer(w, http.StatusOK, s.describe())
}

// changeSnapshot finds a snapshot by name only for a GET.
func (f *Fake) changeSnapshot(w http.ResponseWriter, r *http.Request) {
	for _, s := range f.snapshots {
		if asked := r.PathValue("id"); asked != s.id && (asked != s.name || r.Method != http.MethodGet) {
			continue
		}
		switch {
		case r.Method == http.MethodDelete:
			delete(f.snapshots, s.name)
			return
		case r.Method == http.MethodPost:
			s.state, s.next = "pending", "active"
		case s.state == "active" && f.strikesLocked(SnapshotInactive):
			s.state, s.next = "inactive", "inactive"
		default:
			s.state = s.next
		}
		answer(w, http.StatusOK, s.describe())
		return
	}
	refuse(w, r, http.StatusNotFound, "Snapshot not found")
}
