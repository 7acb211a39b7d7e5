// Package client is Patchlane's Go SDK. It adds to the generated gRPC client what every caller
// needs: a token, deadlines, retries of the calls that are safe to repeat, and iterators.
package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/timeout"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
)

// MaxMessageBytes is the largest answer that a Client takes. An evidence bundle is one message.
const MaxMessageBytes = 1 << 30

// Options configure a Client. The zero value suits a public demo.
type Options struct {
	// Token is the bearer token.
	Token string
	// Timeout bounds a unary call with its retries. It defaults to five minutes, since a trigger may
	// have to clone its target. A context's earlier deadline wins.
	Timeout time.Duration
	// CAFile holds the PEM certificates to trust instead of the system's.
	CAFile string
	// CertFile and KeyFile hold a PEM client certificate, for a server that asks for one.
	CertFile, KeyFile string
	// AllowPlaintext lets the token travel over http:// to a host other than this one.
	AllowPlaintext bool
	// DialOptions come after the Client's own, for logging or tracing.
	DialOptions []grpc.DialOption
}

// Client calls one Patchlane server. It is safe for concurrent use.
type Client struct {
	pb.PatchlaneServiceClient
	conn *grpc.ClientConn
	url  string
	// silence is how long a timeline may go without an event or heartbeat before it is reopened.
	silence time.Duration
}

// New returns a Client of the server at an http:// or https:// URL. It connects at the first call.
func New(serverURL string, opts Options) (*Client, error) {
	u, err := url.Parse(strings.TrimSpace(serverURL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
		return nil, fmt.Errorf("the server's URL must look like http://HOST:PORT or https://HOST, not %q", serverURL)
	}
	token := strings.TrimSpace(opts.Token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token holds a space or a character that no token has")
	}
	transport, err := transportCredentials(u, opts)
	if err != nil {
		return nil, err
	}
	if opts.Timeout == 0 {
		opts.Timeout = 5 * time.Minute
	}
	port := u.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(u.Hostname(), port), append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithPerRPCCredentials(bearer(token)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
		// gRPC's own backoff grows to two minutes, far longer than a restart takes.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstPause, Multiplier: 1.6, Jitter: 0.2, MaxDelay: longestPause},
			MinConnectTimeout: 10 * time.Second,
		}),
		grpc.WithChainUnaryInterceptor(timeout.UnaryClientInterceptor(opts.Timeout), addRequestID, retrySafeCalls()),
	}, opts.DialOptions...)...)
	if err != nil {
		return nil, err
	}
	return &Client{
		PatchlaneServiceClient: pb.NewPatchlaneServiceClient(conn),
		conn:                   conn,
		url:                    u.Scheme + "://" + u.Host,
		silence:                35 * time.Second,
	}, nil
}

// URL returns the server's URL, with no slash at its end.
func (c *Client) URL() string { return c.url }

// Close ends the calls in flight.
func (c *Client) Close() error { return c.conn.Close() }

func transportCredentials(u *url.URL, opts Options) (credentials.TransportCredentials, error) {
	if u.Scheme == "http" {
		if opts.CAFile != "" || opts.CertFile != "" || opts.KeyFile != "" {
			return nil, errors.New("certificates need an https:// URL")
		}
		ip := net.ParseIP(u.Hostname())
		local := strings.EqualFold(u.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified()
		if opts.Token != "" && !local && !opts.AllowPlaintext {
			return nil, fmt.Errorf("the token would reach %s unencrypted: use https://, or allow plaintext", u.Hostname())
		}
		return insecure.NewCredentials(), nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if opts.CAFile != "" {
		pem, err := os.ReadFile(opts.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", opts.CAFile)
		}
	}
	if opts.CertFile != "" || opts.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(opts.CertFile, opts.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config), nil
}
