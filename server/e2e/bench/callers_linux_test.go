package bench

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/e2e"
	"github.com/patchlane/patchlane/server/servertest"
)

var noLimits = e2e.Settings{"queued": 1 << 30, "calls_per_second": 1 << 30}

// latencies reports percentiles, which a mean would hide.
type latencies struct {
	mu  sync.Mutex
	all []time.Duration
}

func (l *latencies) since(start time.Time) { l.add(time.Since(start)) }

func (l *latencies) add(took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, took)
}

func (l *latencies) milliseconds(percentile int) float64 {
	slices.Sort(l.all)
	return l.all[len(l.all)*percentile/100].Seconds() * 1000
}

func (l *latencies) report(b *testing.B) {
	b.ReportMetric(l.milliseconds(50), "p50-ms")
	b.ReportMetric(l.milliseconds(99), "p99-ms")
}

// caller sends any request of the contract, and reads its whole answer, in each way that users do.
type caller struct {
	b      *testing.B
	server *servertest.Server
	token  string
	conn   *grpc.ClientConn
}

func newCaller(b *testing.B, s *servertest.Server, role string) caller {
	return caller{b, s, s.Token(role, "caller"), e2e.RawGRPC(b, s)}
}

func (c caller) ways() map[string]func(proto.Message) error {
	return map[string]func(proto.Message) error{"gRPC": c.overGRPC, "JSON": c.overJSON}
}

// methodOf returns the method that takes a request, and an empty answer of its type.
func methodOf(request proto.Message) (protoreflect.MethodDescriptor, proto.Message) {
	name := strings.TrimSuffix(string(proto.MessageName(request).Name()), "Request")
	method := pb.File_patchlane_v1_service_proto.Services().Get(0).Methods().ByName(protoreflect.Name(name))
	answer, _ := protoregistry.GlobalTypes.FindMessageByName(method.Output().FullName())
	return method, answer.New().Interface()
}

func (c caller) overGRPC(request proto.Message) error {
	method, answer := methodOf(request)
	ctx := metadata.AppendToOutgoingContext(c.b.Context(), "authorization", "Bearer "+c.token)
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, e2e.ServicePath+string(method.Name()), grpc.MaxCallRecvMsgSize(client.MaxMessageBytes))
	if err == nil {
		err = stream.SendMsg(request)
	}
	for err == nil {
		err = stream.RecvMsg(answer)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (c caller) overJSON(request proto.Message) error {
	method, answer := methodOf(request)
	body, err := protojson.Marshal(request)
	if err != nil {
		return err
	}
	if !method.IsStreamingServer() {
		// Unknown fields are refused, so an error's body does not pass for an answer.
		reply := e2e.PostJSON(c.b, c.server, c.token, string(method.Name()), string(body))
		if err := protojson.Unmarshal([]byte(reply), answer); err != nil {
			return fmt.Errorf("%w in %.300s", err, reply)
		}
		return nil
	}
	// Each message of a stream follows a byte of flags and its length. The last is flagged, and holds any error.
	body = append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
	frames := []byte(e2e.CallHTTP(c.b, http.MethodPost, c.server.URL+e2e.ServicePath+string(method.Name()), body,
		"Content-Type", "application/connect+json", "Authorization", "Bearer "+c.token).Body)
	for err == nil && frames[0] == 0 {
		end := 5 + binary.BigEndian.Uint32(frames[1:])
		err, frames = protojson.Unmarshal(frames[5:end], answer), frames[end:]
	}
	if bytes.Contains(frames, []byte(`"error"`)) {
		return fmt.Errorf("the stream ended with %s", frames[5:])
	}
	return err
}

func (c caller) overCLI(args []string) error {
	cmd := exec.Command(servertest.Binary(c.b), args...)
	cmd.Env = append(os.Environ(), "PATCHLANE_URL="+c.server.URL, "PATCHLANE_TOKEN="+c.token, "PATCHLANE_DATABASE="+c.server.Config.Database)
	return runQuietly(cmd)
}

func runQuietly(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = io.Discard, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w: %.500s", cmd, err, &stderr)
	}
	return nil
}

func shell(dir, line string) error {
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir = dir
	return runQuietly(cmd)
}

func commitAll(t testing.TB, dir string) {
	e2e.Succeed(t, shell(dir, "git init -q; git add -A; git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm change"))
}
