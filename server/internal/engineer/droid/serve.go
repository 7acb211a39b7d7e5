package droid

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

// toolServer offers one session's tools on loopback, to whoever has the token.
type toolServer struct {
	*http.Server
	url, authorization string
}

func serve(session *tools.Session, role prompt.Role) (*toolServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("the tools cannot be served to Droid: %w", err)
	}
	s := &toolServer{url: "http://" + listener.Addr().String() + "/mcp", authorization: "Bearer " + rand.Text()}
	handler := tools.Server{Tools: tools.For(role), Call: session.Call}.Handler()
	s.Server = &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(s.authorization)) != 1 {
			http.Error(w, "a token is needed", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	go func() { _ = s.Serve(listener) }() // It ends with Close; Droid reports any other end.
	return s, nil
}
