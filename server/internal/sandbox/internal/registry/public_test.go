package registry

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func load(t *testing.T, files, variables map[string]string) *Settings {
	home := t.TempDir()
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	for name, value := range variables {
		t.Setenv(name, strings.ReplaceAll(value, "~", home))
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return Load(t.Context(), nil)
}

// Each setting below holds "kept" if a repository's own commands need it, and "hush" if they must not have it.
func TestOnlyAddressesAreLeftWithoutSecrets(t *testing.T) {
	files := map[string]string{
		".netrc":               "machine a login hush password hush",
		".npmrc":               "registry=https://kept/\r\n@a:registry = https://hush:hush@kept/\n//a/:_authToken=${A_REGISTRY}\n//a/:_password=hush\nkey=\"hush\"\n; hush\n",
		".yarnrc.yml":          "npmScopes:\n  a:\n    npmRegistryServer: \"https://kept\"\n    npmAuthToken: hush\nnpmAuthIdent: \"hush:hush\"\n",
		".config/pip/pip.conf": "[global]\nextra-index-url =\n    https://hush@kept/\n    https://kept/\nkeyring-provider = hush\n",
		".config/uv/uv.toml":   "[[index]]\nurl = \"https://kept\"\n",
		".cargo/config.toml":   "[registries.a]\nindex = \"sparse+https://kept\"\ntoken = \"hush\"\n[registries]\nindex = { token = \"hush\" }\n",
		".m2/settings.xml": `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
			<servers><server><password>hush</password></server></servers><mirrors><mirror><url>https://kept</url></mirror></mirrors>
			<proxies><proxy><host>kept</host><password>hush</password></proxy></proxies>
			<profiles><profile><properties><a>hush</a></properties><repositories><repository><url>https://kept</url></repository></repositories></profile></profiles></settings>`,
		".m2/settings-security.xml": "<settingsSecurity><master>hush</master></settingsSecurity>",
		".gradle/gradle.properties": "systemProp.https.proxyHost=kept\nsystemProp.https.proxyPassword=hush\nsigningKey hush\n",
		"authority.pem":             "kept",
		"client.pem":                "hush",
	}
	variables := map[string]string{
		"https_proxy": "http://hush:hush@kept:3128", "SSL_CERT_FILE": "~/authority.pem", "PIP_CLIENT_CERT": "~/client.pem", "A_REGISTRY": "hush",
		"UV_INDEX_A_PASSWORD": "hush", "CARGO_REGISTRIES_A_TOKEN": "hush", "YARN_NPM_AUTH_TOKEN": "hush", "NPM_CONFIG__AUTH": "hush",
	}
	public := load(t, files, variables).withoutSecrets()
	got := fmt.Sprintf("%s %s", public.Env, public.Files)
	if want := strings.Count(fmt.Sprint(files, variables), "kept"); strings.Contains(got, "hush") || strings.Count(got, "kept") != want {
		t.Errorf("want %d addresses and no secret, got %s", want, got)
	}
	if ports := fmt.Sprint(public.Ports()); ports != "[3128 443 80]" {
		t.Errorf("the ports are %s", ports)
	}
}

func TestALoginForAnyHostIsTiedToTheUsersRegistryOrDropped(t *testing.T) {
	settings := load(t, map[string]string{
		".npmrc": "registry=https://npm.invalid/all/\n_authToken=one\n",
		".netrc": "machine a login me password two\ndefault\n  login me password anywhere\n",
	}, map[string]string{"NPM_CONFIG__AUTH": "three"})
	got := fmt.Sprintf("%s %s", settings.Env, settings.Files)
	for part, want := range map[string]bool{
		"//npm.invalid/all/:_authToken=one": true, "password two": true, "//npm.invalid/all/:_auth=three": true, "anywhere": false, "NPM_CONFIG__AUTH": false,
	} {
		if strings.Contains(got, part) != want {
			t.Errorf("%s: want %t in %s", part, want, got)
		}
	}
}
