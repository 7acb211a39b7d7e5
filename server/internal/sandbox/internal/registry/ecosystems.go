package registry

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	// pathKeys are the settings in a file whose values may name a host file or folder.
	pathKeys = "cafile cainfo cert client-cert client_cert find-links find_links index-url extra-index-url"
	// hostOnlyKeys would send a step's results to a folder or program that only the host has.
	hostOnlyKeys = "prefix cache cache-dir store-dir target target-dir user require-virtualenv rustc-wrapper"
)

// ecosystem lists where one family of tools keeps its settings. Patterns are separated by spaces.
type ecosystem struct {
	tools     string
	variables string
	// files maps a path in the sandbox to the places where the host may keep it.
	files map[string][]string
}

func (e ecosystem) uses(tool string) bool { return matches(e.tools, tool) }

func home(name string) string { return filepath.Join(os.Getenv("HOME"), name) }

func config(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), home(".config")), name)
}

func common() ecosystem {
	return ecosystem{
		variables: "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE GIT_SSL_CAINFO",
		files:     map[string][]string{sandbox.HomeDir + "/.netrc": {os.Getenv("NETRC"), home(".netrc")}},
	}
}

func ecosystems() []ecosystem {
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), home(".cargo"))
	return []ecosystem{
		{tools: "go", variables: "GOPROXY GOPRIVATE GONOPROXY GONOSUMDB GOSUMDB GOINSECURE GOVCS"},
		{
			tools: "python* pip* pytest uv poetry tox",
			variables: "PIP_*INDEX* PIP_FIND_LINKS PIP_TRUSTED_HOST PIP_*CERT PIP_PROXY PIP_*TIMEOUT PIP_RETRIES " +
				"REQUESTS_CA_BUNDLE UV_*INDEX* UV_NATIVE_TLS POETRY_HTTP_BASIC_*",
			files: map[string][]string{
				// pip reads both, and the second wins.
				sandbox.HomeDir + "/.pip/pip.conf":        {"/etc/pip.conf", "/etc/xdg/pip/pip.conf"},
				sandbox.HomeDir + "/.config/pip/pip.conf": {os.Getenv("PIP_CONFIG_FILE"), config("pip/pip.conf"), home(".pip/pip.conf")},
				sandbox.HomeDir + "/.config/uv/uv.toml":   {config("uv/uv.toml"), "/etc/uv/uv.toml"},
			},
		},
		{
			tools: "node npm npx yarn pnpm corepack bun",
			variables: "NPM_CONFIG_*REGISTRY NPM_CONFIG_*PROXY NPM_CONFIG_CA NPM_CONFIG_CAFILE NPM_CONFIG_STRICT_SSL NPM_CONFIG__AUTH* " +
				"NODE_EXTRA_CA_CERTS YARN_NPM_* YARN_REGISTRY COREPACK_NPM_* COREPACK_INTEGRITY_KEYS",
			files: map[string][]string{
				npmrc: {
					os.Getenv("NPM_CONFIG_USERCONFIG"), os.Getenv("npm_config_userconfig"), home(".npmrc"),
					"/usr/local/etc/npmrc", "/usr/etc/npmrc", "/etc/npmrc",
				},
				sandbox.HomeDir + "/.yarnrc.yml": {home(".yarnrc.yml")},
			},
		},
		{
			tools: "mvn gradle java javac",
			files: map[string][]string{
				sandbox.HomeDir + "/.m2/settings.xml":          {home(".m2/settings.xml"), "/etc/maven/settings.xml"},
				sandbox.HomeDir + "/.m2/settings-security.xml": {home(".m2/settings-security.xml")},
				sandbox.HomeDir + "/.gradle/gradle.properties": {home(".gradle/gradle.properties")},
			},
		},
		{
			tools:     "cargo rustc",
			variables: "CARGO_REGISTRIES_* CARGO_REGISTRY_DEFAULT CARGO_HTTP_* CARGO_NET_*",
			files:     map[string][]string{CargoConfig: {cargo + "/config.toml", cargo + "/config"}},
		},
	}
}
