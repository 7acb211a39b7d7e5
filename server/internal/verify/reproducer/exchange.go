package reproducer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/language"
	"github.com/patchlane/patchlane/server/internal/sandbox"
	"github.com/patchlane/patchlane/server/internal/verify/internal/measure"
)

// exchangeScript is the whole HTTP client. It holds no code of the tree's, and takes from the service
// only its answers and the news that it has ended. Requests come in and answers go out as lines of base64, to be judged outside.
const exchangeScript = `port=$1 wait=$2 ended=$3 each=$4
until { exec 3<>"/dev/tcp/127.0.0.1/$port"; } 2>/dev/null; do
	[ $SECONDS -lt "$wait" ] || exit 3
	[ ! -e "$ended" ] || exit 4
	sleep 0.02
done
while read -r request; do
	printf %s "$request" | base64 -d >&3 &
	timeout "$each" cat <&3 | base64 | tr -d '\n'
	echo " ${PIPESTATUS[0]}"
	exec 3>&-
	{ exec 3<>"/dev/tcp/127.0.0.1/$port"; } 2>/dev/null || exit 0
done`

const (
	exitNeverListened = 3
	exitServiceEnded  = 4
	// defaultServiceWait bounds both the wait for a service to listen and the wait for each answer.
	defaultServiceWait = 20 * time.Second
)

func (b *Built) runExchange(ctx context.Context, options Options) (Run, error) {
	exchange := b.bug.GetHttp()
	if slices.ContainsFunc(slices.Concat(exchange.GetRed(), exchange.GetGreen(), exchange.GetBenign()), isEmptyRule) {
		return Run{trouble: "an HTTP rule must set status, contains or lacks"}, nil
	}
	requests := []*pb.HttpRequest{exchange.GetRequest(), exchange.GetBenignRequest()}
	var result sandbox.Result
	var answers []answer
	timeout := min(cmp.Or(options.Timeout, defaultServiceWait), cmp.Or(b.Lab.Config.Limits.Time, time.Hour))
	err := b.Patiently(ctx, timeout, options.Patience, func(wait time.Duration) (late bool, err error) {
		result, err = b.send(ctx, requests, wait, wait, 3*wait+10*time.Second)
		answers = readAnswers(result.Stdout, requests)
		return result.ExitCode == exitNeverListened || answers[0].late || answers[1].late, err
	})
	if err != nil {
		return Run{}, err
	}
	run := judgeAnswers(exchange, answers[0], answers[1])
	run.Output = fmt.Sprintf("%s\n\n%s\n\n%s%s", answers[0].raw, answers[1].raw, result.ServiceOutput, result.Stderr)
	run.RacedTheClock = len(run.failures) > 0 && measure.SaysLate(string(answers[0].raw)+string(answers[1].raw))
	if b.ranAway(result.Exceeded, string(result.ServiceOutput)) && answers[0].status == 0 {
		run.Unfinished = []string{"the request"}
	}
	switch result.ExitCode {
	case exitNeverListened, exitServiceEnded:
		run.trouble = fmt.Sprintf("the service never listened on port %d", exchange.GetPort())
	case 127:
		return Run{}, fmt.Errorf("an HTTP reproducer needs bash in the sandbox: %s", result.Stderr)
	}
	result.Stdout = slices.Concat(answers[0].raw, []byte("\n\n"), answers[1].raw, []byte("\n\n"))
	run.Duration, run.commands = result.Duration, []language.Command{{Args: exchange.GetServe(), Result: result}}
	return run, nil
}

// send starts the service and sends it requests. It waits so long for the service, for each answer, and in all.
func (b *Built) send(ctx context.Context, requests []*pb.HttpRequest, start, each, all time.Duration) (sandbox.Result, error) {
	exchange := b.bug.GetHttp()
	var stdin []byte
	for _, request := range requests {
		stdin = append(base64.StdEncoding.AppendEncode(stdin, encodeRequest(request, exchange.GetPort())), '\n')
	}
	seconds := func(wait time.Duration) string { return strconv.Itoa(int(wait.Seconds()) + 1) }
	ended := "/tmp/" + rand.Text()
	return b.Workspace.Exec(ctx, sandbox.Command{
		Args:    []string{"bash", "--norc", "-p", "-c", exchangeScript, "exchange", strconv.Itoa(int(exchange.GetPort())), seconds(start), ended, seconds(each)},
		Dir:     "/",
		Env:     []string{"PATH=/usr/bin:/bin"},
		Stdin:   stdin,
		Timeout: all,
		Service: &sandbox.Service{Args: append([]string{"sh", "-c", `"$@"; : >"$0"`, ended}, exchange.GetServe()...)},
	})
}

// encodeRequest writes the path as it is given, since a client that tidied it would hide a traversal bug.
func encodeRequest(request *pb.HttpRequest, port int32) []byte {
	header := http.Header{"Host": {fmt.Sprintf("127.0.0.1:%d", port)}}
	for name, value := range request.GetHeaders() {
		header.Set(name, value)
	}
	header.Set("Connection", "close")
	if header.Get("Transfer-Encoding") == "" && header.Get("Content-Length") == "" {
		header.Set("Content-Length", strconv.Itoa(len(request.GetBody())))
	}
	var encoded bytes.Buffer
	fmt.Fprintf(&encoded, "%s %s HTTP/1.1\r\n", cmp.Or(request.GetMethod(), http.MethodGet), request.GetPath())
	_ = header.Write(&encoded) // a Buffer does not fail
	encoded.WriteString("\r\n" + request.GetBody())
	return encoded.Bytes()
}

// answer is a response that was read to its end, unless status is zero.
type answer struct {
	raw    []byte
	late   bool
	status int
	header http.Header
	body   []byte
}

func readAnswers(stdout []byte, requests []*pb.HttpRequest) []answer {
	answers := make([]answer, len(requests))
	lines := strings.SplitN(string(stdout), "\n", len(requests)+1)
	for i := range min(len(lines), len(requests)) {
		encoded, status, _ := strings.Cut(lines[i], " ")
		raw, _ := base64.StdEncoding.DecodeString(encoded)
		answers[i] = readAnswer(raw, requests[i].GetMethod())
		answers[i].late = status == "124" && answers[i].status == 0
	}
	return answers
}

func readAnswer(raw []byte, method string) answer {
	reader := bufio.NewReader(bytes.NewReader(raw))
	for {
		response, err := http.ReadResponse(reader, &http.Request{Method: method})
		if err != nil {
			return answer{raw: raw}
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			return answer{raw: raw}
		}
		if response.StatusCode >= http.StatusOK {
			return answer{raw: raw, status: response.StatusCode, header: response.Header, body: body}
		}
	}
}

func judgeAnswers(exchange *pb.HttpReproducer, attack, benign answer) Run {
	served := benign.status >= 200 && benign.status < 300
	if len(exchange.GetBenign()) > 0 {
		served = benign.status < 500 && benign.meets(exchange.GetBenign())
	}
	fails := func(summary string, args ...any) Run {
		summary = text.Line(fmt.Sprintf(summary, args...), 300)
		return Run{Summary: summary, failures: []signature{{identity: summary, site: summary}}}
	}
	switch {
	case attack.late:
		return Run{Unfinished: []string{"the request"}}
	case attack.status == 0:
		return Run{trouble: "the service gave no whole answer to the request"}
	case !served && benign.status == 0:
		return Run{trouble: "the service gave no whole answer to the benign request"}
	case !served:
		return fails(unmatched+"the benign request is not served (status %d)", benign.status)
	case attack.meets(exchange.GetRed()):
		return fails("the answer (status %d) meets every rule for red", attack.status)
	case attack.status >= 500 || !attack.meets(exchange.GetGreen()):
		return fails(unmatched+"the answer (status %d) is neither red nor green", attack.status)
	}
	return Run{}
}

func isEmptyRule(rule *pb.HttpRule) bool {
	return rule.GetStatus() == 0 && rule.GetContains() == "" && rule.GetLacks() == ""
}

func (a answer) meets(rules []*pb.HttpRule) bool {
	return a.status != 0 && len(rules) > 0 && !slices.ContainsFunc(rules, func(rule *pb.HttpRule) bool {
		subject := string(a.body)
		if rule.GetHeader() != "" {
			subject = strings.Join(a.header.Values(rule.GetHeader()), ", ")
		}
		return rule.GetStatus() != 0 && int(rule.GetStatus()) != a.status || !strings.Contains(subject, rule.GetContains()) ||
			rule.GetLacks() != "" && strings.Contains(subject, rule.GetLacks())
	})
}
