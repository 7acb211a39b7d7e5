package bwrap

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/patchlane/patchlane/internal/needs"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/sandbox/sandboxtest"
)

// serveOn starts a server on one of this machine's addresses, and returns its host and port.
func serveOn(t *testing.T, loopback bool) string {
	addresses, err := net.InterfaceAddrs()
	must(t, err)
	for _, address := range addresses {
		if ip := address.(*net.IPNet).IP; ip.To4() != nil && (loopback && ip.IsLoopback() || !loopback && ip.IsGlobalUnicast()) {
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
			must(t, server.Listener.Close())
			server.Listener, err = net.Listen("tcp", ip.String()+":0")
			must(t, err)
			server.Start()
			t.Cleanup(server.Close)
			return server.Listener.Addr().String()
		}
	}
	needs.Skip(t, "this machine has no network")
	return ""
}

func TestARepositorysOwnStepsGetPasswordsAndLoopbackOnlyFromTheOperator(t *testing.T) {
	needs.Program(t, "curl")
	registry, local := serveOn(t, false), serveOn(t, true)
	newHome(t, "", sandboxtest.Files{
		".netrc": "machine a.invalid login me password " + password + "\n",
		".npmrc": "registry=http://" + registry + "/\n@local:registry=http://" + local + "/\n_authToken=${CORP_TOKEN}\n",
	})
	t.Setenv("CORP_TOKEN", password)
	t.Setenv("NETRC", "")
	t.Setenv("PIP_INDEX_URL", "http://me:"+password+"@"+registry+"/simple")
	const script = `exec >/snapshot/x/seen; for server; do curl -s --noproxy '*' $server || printf no; echo; done
		{ env; cat ~/.netrc ~/.npmrc; } | grep -c planted-registry-passwor[d]; grep -c registry= ~/.npmrc`
	recipe := sandbox.Recipe{Name: "x", Registries: true, Steps: []sandbox.Command{sandboxtest.Shell(script, registry, local)}}
	plain := newProvider(t)
	for provider, want := range map[sandbox.Provider]string{plain: "reached no 0 2", sandbox.Trusting(plain): "reached reached 3 2"} {
		snapshot, err := provider.Prepare(t.Context(), recipe, nil)
		must(t, err)
		box := sandboxtest.Create(t, provider, sandbox.Spec{Snapshots: []sandbox.Snapshot{snapshot}})
		if got := strings.Join(strings.Fields(sandboxtest.Output(t, box, "cat /snapshot/x/seen")), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	recipe.Steps = step("exit 1")
	if _, err := plain.Prepare(t.Context(), recipe, nil); err == nil || !strings.Contains(err.Error(), "--trust-prepare") {
		t.Errorf("a failure does not name the remedy: %v", err)
	}
}

func TestTheGatewayLeadsToNeitherTheHostNorItsLink(t *testing.T) {
	g := &gateway{nameServers: []netip.Addr{netip.MustParseAddr("127.0.0.53")}}
	for address, want := range map[string]bool{
		"192.0.2.7:443": true, "10.1.2.3:8081": true, "127.0.0.53:53": true,
		"127.0.0.53:80": false, "127.0.0.1:53": false, "0.0.0.0:80": false, "169.254.1.1:80": false,
	} {
		if g.allows(netip.MustParseAddrPort(address)) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}
