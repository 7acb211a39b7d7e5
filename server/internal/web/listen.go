package web

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/patchlane/patchlane/server/internal/input"
)

// TLSConfig serves HTTPS and gRPC over TLS.
type TLSConfig struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
	// ClientCAFile makes every connection show a certificate from this authority, as well as a token.
	ClientCAFile string `yaml:"client_ca_file"`
	// PeerCAFile is the authority of the other nodes' certificates. It defaults to the system's.
	PeerCAFile string `yaml:"peer_ca_file"`
}

// load returns nil when TLS is off. The result serves clients and also calls other nodes.
func (c TLSConfig) load() (*tls.Config, error) {
	if c == (TLSConfig{}) {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
	if config.ClientCAs, err = loadAuthority(c.ClientCAFile); err != nil {
		return nil, err
	}
	if config.ClientCAs != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	config.RootCAs, err = loadAuthority(c.PeerCAFile)
	return config, err
}

func loadAuthority(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}

// Port is the one port.
type Port struct {
	net.Listener
	URL string
	// Peers calls other nodes.
	Peers http.RoundTripper
}

// Listen refuses an address beyond loopback unless TLS is on, or a proxy ends it.
func Listen(listen string, cfg TLSConfig, behindProxy bool) (*Port, error) {
	secure, err := cfg.load()
	if err != nil {
		return nil, input.Bad(err)
	}
	address, err := net.ResolveTCPAddr("tcp", listen)
	if err != nil {
		return nil, input.Bad(fmt.Errorf("listen: %w", err))
	}
	if !address.IP.IsLoopback() && secure == nil && !behindProxy {
		return nil, input.Bad(errors.New("listening beyond loopback would send tokens and customers' data in the clear: " +
			"set tls.cert_file and tls.key_file, or behind_proxy if a proxy ends TLS"))
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, input.Bad(err)
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	opened := &Port{Listener: listener, URL: "http://" + net.JoinHostPort(host, port), Peers: &http.Transport{}}
	if secure != nil {
		opened.Listener, opened.URL = tls.NewListener(listener, secure), "https://"+net.JoinHostPort(host, port)
		opened.Peers = &http.Transport{TLSClientConfig: secure.Clone(), ForceAttemptHTTP2: true}
	}
	return opened, nil
}
