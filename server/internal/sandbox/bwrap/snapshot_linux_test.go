package bwrap

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/internal/cache"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

const password = "planted-registry-password"

func step(script string) []sandbox.Command { return []sandbox.Command{sandboxtest.Shell(script)} }

// The real go command must find a private proxy through `go env -w`, .netrc and a private authority.
func TestHostGoUsesTheUsersRegistrySettings(t *testing.T) {
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"Version":"v1.2.3"}`)
	}))
	defer proxy.Close()
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	home := newHome(t, "", sandboxtest.Files{
		"go.env":        "GOPROXY=" + proxy.URL + "\nGOSUMDB=off\n",
		".netrc":        "machine " + proxy.Listener.Addr().String() + " login reader password " + password + "\n",
		".npmrc":        "_authToken=of-another-ecosystem\n",
		"authority.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})),
	})
	for name, value := range map[string]string{
		"GOENV": home + "/go.env", "SSL_CERT_FILE": home + "/authority.pem", "GOPROXY": "", "GOSUMDB": "", "NETRC": "", "GOMODCACHE": home + "/none",
		"PATH": strings.TrimSpace(string(goRoot)) + "/bin:/usr/bin:/bin",
	} {
		t.Setenv(name, value)
	}
	provider := newProvider(t)
	snapshot, err := provider.Prepare(t.Context(), sandbox.Recipe{
		Name: "deps", Tools: []string{"go"}, Registries: true, Trusted: true,
		Steps: step(`[ ! -e ~/.npmrc ] && go list -m -f '{{.Version}}' example.test/private@v1.2.3 >/snapshot/deps/found`),
	}, nil)
	must(t, err)
	box := sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}})
	if got := sandboxtest.Output(t, box, `cat /snapshot/deps/*; env | grep -E 'GOPROXY|SSL'; ls -A ~ /run 2>/dev/null | grep -E 'netrc|registry'; true`); got != "v1.2.3\n" {
		t.Errorf("a later sandbox sees %q", got)
	}
}

func TestAStepWithTheNetworkFindsItsOwnHostName(t *testing.T) {
	_, err := newProvider(t).Prepare(t.Context(), sandbox.Recipe{Name: "x", Registries: true, Steps: step(`grep -q "^127.0.0.1 $(uname -n)$" /etc/hosts`)}, nil)
	must(t, err)
}

func TestRegistryPasswordsReachNeitherErrorsNorSnapshots(t *testing.T) {
	newHome(t, "", sandboxtest.Files{".npmrc": "registry=https://npm.corp.invalid/\n//npm.corp.invalid/:_authToken=${CORP_TOKEN}\nprefix=~/global\n"})
	t.Setenv("CORP_TOKEN", password)
	t.Setenv("HTTPS_PROXY", "http://me:pw%21@proxy.corp.invalid:3128")
	provider := newProvider(t)
	for script, want := range map[string]string{
		`echo "$HTTPS_PROXY $CORP_TOKEN"; cat ~/.npmrc; exit 1`:                                    "registry=https://[configured host]/",
		`mkdir /snapshot/x/a; { head -c 1048590 /dev/zero; echo $CORP_TOKEN; } >/snapshot/x/a/log`: "a/log",
	} {
		_, err := provider.Prepare(t.Context(), sandbox.Recipe{Name: "x", Registries: true, Trusted: true, Steps: step(script)}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("want an error with %q, got %v", want, err)
		}
		for _, private := range []string{password, "pw%21", "corp.invalid", "prefix="} {
			if strings.Contains(err.Error(), private) {
				t.Errorf("%q is in the error: %v", private, err)
			}
		}
	}
	if left, _ := filepath.Glob(filepath.Dir(provider.boxes.Dir) + "/s*/*"); len(left) > 0 {
		t.Errorf("the failed builds left %v", left)
	}
}

func TestTheCacheEvictsTheLeastRecentlyUsedAndNothingInUse(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	provider.snapshots.MaxBytes, provider.snapshots.Grace = 3500<<10, 0
	ids := map[string]sandbox.Snapshot{}
	for _, name := range []string{"busy", "again", "idle", "again", "new"} {
		snapshot, err := provider.Prepare(t.Context(), sandbox.Recipe{Name: name, Steps: step("cd /snapshot/*; head -c 1000000 /dev/urandom >data; chmod 555 .")}, nil)
		must(t, err)
		if ids[name] = snapshot; name == "busy" {
			sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}})
		}
	}
	for name, snapshot := range ids {
		if _, err := os.Stat(filepath.Join(provider.snapshots.Dir, snapshot.ID)); (err != nil) != (name == "idle") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := provider.Create(t.Context(), sandbox.Spec{Snapshots: []sandbox.Snapshot{ids["idle"]}}); !errors.Is(err, sandbox.ErrSnapshotGone) {
		t.Errorf("an evicted snapshot gave %v", err)
	}
}

func TestOnlyTheLatestBriefSnapshotsAreKept(t *testing.T) {
	t.Parallel()
	provider := newProvider(t)
	provider.snapshots.Grace = 0
	var prepared []sandbox.Snapshot
	for i := range cache.MaxBrief + 3 {
		snapshot, err := provider.Prepare(t.Context(), sandbox.Recipe{Name: "n", Key: strconv.Itoa(i), Lineage: strings.Repeat("x", min(i, 1))}, nil)
		must(t, err)
		if prepared = append(prepared, snapshot); i == 1 {
			sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: prepared[1:]})
		}
	}
	kept := 0
	for i, snapshot := range prepared {
		if _, err := os.Stat(filepath.Join(provider.snapshots.Dir, snapshot.ID)); err == nil {
			kept++
		} else if i < 2 || i == len(prepared)-1 {
			t.Errorf("snapshot %d, which is lasting, in use or the latest, is gone", i)
		}
	}
	if kept != cache.MaxBrief+1 {
		t.Errorf("kept %d", kept)
	}
}
