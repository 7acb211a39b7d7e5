package registry

import (
	"encoding/xml"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These name the settings that say where a registry or proxy is, and nothing of who the user is.
// Whatever they do not name is taken for a secret.
const (
	publicVariables = "*_PROXY SSL_CERT_* *_CA_BUNDLE GIT_SSL_CAINFO GO* " +
		"PIP_*INDEX_URL PIP_NO_INDEX PIP_FIND_LINKS PIP_TRUSTED_HOST PIP_CERT PIP_*TIMEOUT PIP_RETRIES UV_*INDEX UV_*INDEX_URL UV_NATIVE_TLS " +
		"*_REGISTRY NPM_CONFIG_NOPROXY NPM_CONFIG_CA NPM_CONFIG_CAFILE NPM_CONFIG_STRICT_SSL NODE_EXTRA_CA_CERTS YARN_NPM_REGISTRY_SERVER COREPACK_INTEGRITY_KEYS " +
		"CARGO_REGISTRIES_*_INDEX CARGO_REGISTRIES_*_PROTOCOL CARGO_REGISTRY_DEFAULT CARGO_HTTP_* CARGO_NET_*"
	publicKeys = "*registry *proxy *index index?url extra?index?url find?links trusted?host cert ca cafile cainfo strict-ssl timeout retries " +
		"url name default native-tls replace-with protocol git-fetch-with-cli npmregistryserver *cafilepath systemprop.http*proxy[hp]o[sr]t systemprop.http*.nonproxyhosts"
)

var (
	userInfo = regexp.MustCompile(`://[^/\s]*@`)
	// A line of INI, TOML, YAML or Java properties that opens a section: "[global]" or "npmScopes:".
	sectionLine = regexp.MustCompile(`^\s*(\[.*\]|[\w.-]+:|"[^"]*":)\s*$`)
	// One that starts a setting: "index-url = x", "@acme:registry=x" or "httpProxy: x".
	settingLine = regexp.MustCompile(`^\s*([^\s=]+?)\s*(=|:\s)`)
)

// withoutSecrets keeps the addresses of registries and proxies, and their certificates.
func (s *Settings) withoutSecrets() *Settings {
	public := &Settings{Files: map[string][]byte{}, Folders: map[string]string{}}
	var kept strings.Builder
	for _, pair := range s.Env {
		if name, _, _ := strings.Cut(pair, "="); matches(publicVariables, strings.ToUpper(name)) && !s.referenced[name] {
			pair = userInfo.ReplaceAllString(strings.Replace(pair, "file://"+goModules+"|", "", 1), "://")
			public.Env = append(public.Env, pair)
			kept.WriteString(pair + "\n")
		}
	}
	for name, content := range s.Files {
		if strings.HasPrefix(name, Dir) || path.Base(name) == ".netrc" {
			continue
		}
		filter := publicLines
		if path.Ext(name) == ".xml" {
			filter = publicMavenSettings
		}
		content := userInfo.ReplaceAllString(filter(string(content)), "://")
		public.Files[name] = []byte(content)
		kept.WriteString(content)
	}
	// A client's key, or the user's own modules, are named only by a setting that has gone.
	for name, content := range s.Files {
		if strings.HasPrefix(name, Dir) && strings.Contains(kept.String(), name) && !strings.Contains(string(content), "PRIVATE KEY") {
			public.Files[name] = content
		}
	}
	for name, host := range s.Folders {
		if strings.Contains(kept.String(), name) {
			public.Folders[name] = host
		}
	}
	return public
}

func publicLines(content string) string {
	var kept strings.Builder
	keeping := false
	for line := range strings.Lines(content) {
		setting := settingLine.FindStringSubmatch(line)
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
			continue
		case sectionLine.MatchString(line):
			kept.WriteString(line)
			keeping = false
			continue
		case setting != nil:
			keeping = matches(publicKeys, strings.ToLower(setting[1])) && !strings.ContainsRune(line, '{')
		default:
			// Only a list goes on over several lines.
			keeping = keeping && (trimmed == "]" || line[0] == ' ' || line[0] == '\t')
		}
		if keeping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// mavenSettings is settings.xml less its servers, its properties and its proxies' users.
type mavenSettings struct {
	XMLName xml.Name  `xml:"settings"`
	Mirrors *verbatim `xml:"mirrors"`
	Proxies []struct {
		Active        string `xml:"active,omitempty"`
		Protocol      string `xml:"protocol,omitempty"`
		Host          string `xml:"host,omitempty"`
		Port          string `xml:"port,omitempty"`
		NonProxyHosts string `xml:"nonProxyHosts,omitempty"`
	} `xml:"proxies>proxy"`
	Profiles []struct {
		ID                 string    `xml:"id"`
		Activation         *verbatim `xml:"activation"`
		Repositories       *verbatim `xml:"repositories"`
		PluginRepositories *verbatim `xml:"pluginRepositories"`
	} `xml:"profiles>profile"`
	ActiveProfiles []string `xml:"activeProfiles>activeProfile"`
}

type verbatim struct {
	Content string `xml:",innerxml"`
}

func publicMavenSettings(content string) string {
	var settings mavenSettings
	decoder := xml.NewDecoder(strings.NewReader(content))
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // Addresses are ASCII.
	if decoder.Decode(&settings) != nil {
		return "<settings/>"
	}
	public, _ := xml.Marshal(settings) // What was just decoded encodes.
	return string(public)
}

// Such as "https://registry.example:8443/", or Maven's and Gradle's "<port>3128" and "proxyPort=3128".
var namedPort = regexp.MustCompile(`(?:[\w\]]:|<port>|proxyPort=)(\d{2,5})\b`)

// Ports lists those of HTTP and HTTPS, and those that the settings name.
func (s *Settings) Ports() []string {
	ports := append(s.find(namedPort.String()), "80", "443")
	slices.Sort(ports)
	return slices.DeleteFunc(slices.Compact(ports), func(port string) bool {
		_, err := strconv.ParseUint(port, 10, 16)
		return err != nil
	})
}
