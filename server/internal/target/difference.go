package target

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchlane/patchlane/server/internal/target/config"
)

// Difference names the way in which the sandbox differs from the user's checkout, if a test's
// failure comes from that. Otherwise it returns "". The sentence has no capital and no full stop.
func (l *Lab) Difference(failure string) string {
	return cmp.Or(noNetwork(failure), l.noService(failure), noProgram(failure), l.notInstalled(failure), noHistory(failure), l.leftOutFile(failure))
}

// Such as "dial tcp: lookup example.com on [::1]:53: read udp" or "getaddrinfo EAI_AGAIN example.com".
var unreachable = regexp.MustCompile(`(?i)network is unreachable|temporary failure in name resolution|name or service not known|` +
	`lookup \S+ on \S+:53|dial tcp: lookup \S+: no such host|getaddrinfo (ENOTFOUND|EAI_AGAIN)|ENETUNREACH|UnknownHostException|could not resolve host`)

func noNetwork(failure string) string {
	if !unreachable.MatchString(failure) {
		return ""
	}
	return "the test needs the network, and the sandbox has none"
}

var wellKnownPorts = map[string]string{
	"1433": "SQL Server", "2181": "ZooKeeper", "2379": "etcd", "3306": "MySQL", "4222": "NATS", "5432": "PostgreSQL", "5672": "RabbitMQ",
	"6379": "Redis", "9042": "Cassandra", "9092": "Kafka", "9200": "Elasticsearch", "11211": "Memcached", "27017": "MongoDB",
}

var (
	// Such as "connect ECONNREFUSED 127.0.0.1:6379", or JDBC's "Connection to localhost:5432 refused".
	refused = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|connection to \S+ refused|connect call failed|\.s\.PGSQL\.\d+`)
	// Such as "localhost:6379", "port 5432", "('127.0.0.1', 5432)" or the socket ".s.PGSQL.5432".
	portNumber = regexp.MustCompile(`(?:(?:localhost|\d\.\d+|\]|::1):|port[ =:]+|', |PGSQL\.)(\d{4,5})\b`)
)

func (t *Target) noService(failure string) string {
	for line := range strings.Lines(failure) {
		if !refused.MatchString(line) {
			continue
		}
		for _, match := range portNumber.FindAllStringSubmatch(line, -1) {
			if server, known := wellKnownPorts[match[1]]; known {
				return t.suggestService(server, match[1])
			}
		}
	}
	return ""
}

func (t *Target) suggestService(server, port string) string {
	remedy := "add it to `services` in patchlane.yaml"
	if name, builtIn := map[string]string{"5432": config.ServicePostgres, "6379": config.ServiceRedis}[port]; builtIn {
		remedy = "add `services: [" + name + "]` to patchlane.yaml"
		if slices.ContainsFunc(t.Config.Services, func(service config.Service) bool { return service.Name == name }) {
			return "" // It was there, so the failure is the test's own.
		}
	}
	return fmt.Sprintf("the test needs %s on port %s, where nothing listens in the sandbox (%s)", server, port, remedy)
}

// noProgram asks each language, since a test may run a program in any.
func noProgram(failure string) string {
	for _, conventions := range config.AllConventions() {
		if pattern := conventions.ProgramNotFound; pattern != nil && pattern.MatchString(failure) {
			program := cmp.Or(pattern.FindStringSubmatch(failure)[1:]...)
			return fmt.Sprintf("the test runs %s, which is not in the sandbox (install it, and list it under `tools` in patchlane.yaml)", program)
		}
	}
	return ""
}

func (t *Target) notInstalled(failure string) string {
	lacksBinary := func(c *config.Conventions) bool {
		return c.BinaryNotBuilt != nil && c.BinaryNotBuilt.MatchString(failure)
	}
	if t.Config.InstallScripts || !slices.ContainsFunc(config.AllConventions(), lacksBinary) {
		return ""
	}
	return "the test needs a binary that a package's install script makes (set `install_scripts: true` in patchlane.yaml)"
}

// Such as "fatal: No names found, cannot describe anything" or "fatal: ambiguous argument 'HEAD~1': unknown revision".
var historyAskedFor = regexp.MustCompile(`fatal: (No names found|No tags can describe|no tag exactly matches|not a git repository|` +
	`ambiguous argument '[^']+': unknown revision|bad (revision|object)|invalid object name|Not a valid object name|no upstream configured)|No such remote`)

func noHistory(failure string) string {
	if !historyAskedFor.MatchString(failure) {
		return ""
	}
	return "the test asks git for history, tags or remotes, and the sandbox has only the files"
}

// NeedsNetwork reports the one difference that no setting can remove.
func (l *Lab) NeedsNetwork(failure string) bool { return noNetwork(failure) != "" }
