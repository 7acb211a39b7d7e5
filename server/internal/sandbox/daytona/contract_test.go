//go:build long

package daytona

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/daytona/daytonatest"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

func loadSpec(t *testing.T, pattern string) *openapi3.T {
	found, _ := filepath.Glob(filepath.Join(os.Getenv("PATCHLANE_DAYTONA_SPECS"), pattern))
	if len(found) == 0 {
		needs.Skip(t, "PATCHLANE_DAYTONA_SPECS must name a folder with Daytona's "+pattern)
	}
	spec, err := openapi3.NewLoader().LoadFromFile(found[0])
	must(t, err)
	return spec
}

// route finds a request's operation by hand, as the API's file as a whole does not validate.
func route(spec *openapi3.T, r *http.Request, path string) *openapi3filter.RequestValidationInput {
	for _, template := range spec.Paths.InMatchingOrder() {
		want, got, params := strings.Split(template, "/"), strings.Split(path, "/"), map[string]string{}
		fits := slices.EqualFunc(want, got, func(want, got string) bool {
			params[strings.Trim(want, "{}")] = got
			return want == got || strings.HasPrefix(want, "{")
		})
		if item := spec.Paths.Value(template); fits && item.GetOperation(r.Method) != nil {
			return &openapi3filter.RequestValidationInput{
				Request: r, PathParams: params, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
				Route: &routers.Route{Spec: spec, Path: template, PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)},
			}
		}
	}
	return nil
}

// undeclared returns the names in a request that its operation lacks, which the schemas would let pass.
func undeclared(operation *openapi3.Operation, r *http.Request, body []byte) (names []string) {
	for name := range r.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			names = append(names, name)
		}
	}
	var fields map[string]any
	_ = json.Unmarshal(body, &fields)
	for name := range fields {
		if operation.RequestBody.Value.Content.Get("application/json").Schema.Value.Properties[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

func TestTrafficFollowsTheOpenAPIFiles(t *testing.T) {
	api, toolbox := loadSpec(t, "daytona-api*.json"), loadSpec(t, "daytona-toolbox*.yaml")
	fake, provider := start(t)
	provider.options.Region = "eu"
	var mu sync.Mutex
	seen := map[string]bool{}
	fake.Observe = func(r *http.Request, body []byte, answer *httptest.ResponseRecorder) {
		mu.Lock()
		defer mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		in := route(api, r, strings.TrimPrefix(r.URL.Path, "/api"))
		if parts := strings.SplitN(r.URL.Path, "/", 4); parts[1] == "toolbox" {
			in = route(toolbox, r, "/"+parts[3])
		}
		if in == nil {
			t.Errorf("%s %s is no operation", r.Method, r.URL.Path)
			return
		}
		name := r.Method + " " + in.Route.Path
		seen[name] = true
		if err, extra := openapi3filter.ValidateRequest(t.Context(), in), undeclared(in.Route.Operation, r, body); err != nil || extra != nil {
			t.Errorf("our %s: %v %v", name, err, extra)
		}
		if name == "POST /process/execute" && !bytes.Contains(body, []byte(`"timeout":`)) {
			t.Errorf("an exec has no timeout: %s", body)
		}
		out := &openapi3filter.ResponseValidationInput{RequestValidationInput: in, Status: answer.Code, Header: answer.Header()}
		if err := openapi3filter.ValidateResponse(t.Context(), out.SetBodyBytes(answer.Body.Bytes())); err != nil {
			t.Errorf("the fake's answer to %s: %v", name, err)
		}
	}

	fake.Inject(daytonatest.SnapshotBuildFails, 1)
	recipe := sandbox.Recipe{Name: "x", Steps: []sandbox.Command{sandboxtest.Shell("true")}}
	if _, err := provider.Prepare(t.Context(), recipe, nil); err == nil {
		t.Fatal("the image was built")
	}
	snapshot, err := provider.Prepare(t.Context(), recipe, nil)
	must(t, err)
	fake.Inject(daytonatest.SnapshotInactive, 1)
	for range 3 {
		sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}, Files: sandboxtest.Files{"a": "b"}})
	}
	_, err = provider.Sweep(t.Context())
	must(t, err)
	mu.Lock()
	defer mu.Unlock()
	if len(seen) != 11 {
		t.Errorf("the client has 11 operations; checked %v", seen)
	}
}

// PATCHLANE_DAYTONA_SDK may name a folder in which the SDK is installed already.
func TestTheOfficialSDKAgreesWithTheFake(t *testing.T) {
	node, dir := needs.Program(t, "node"), t.TempDir()
	if installed := os.Getenv("PATCHLANE_DAYTONA_SDK"); installed != "" {
		must(t, os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(dir, "node_modules")))
	} else if said, err := exec.Command(needs.Program(t, "npm"), "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "@daytonaio/sdk@0.230.0").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	script, err := os.ReadFile("testdata/sdk.mjs")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "sdk.mjs"), script, 0o600))
	fake, _ := start(t)
	drive := exec.CommandContext(t.Context(), node, "sdk.mjs", fake.URL, daytonatest.Key)
	drive.Dir, drive.Env = dir, []string{}
	if said, err := drive.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}
