// Package forgetest holds the suite that every forge must pass, and stand-ins for the hosts' APIs.
package forgetest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
)

// The one repository that a stand-in has, its one open pull request, and the tokens that it takes.
const (
	Repository = "shop/pay"
	Number     = 7
	Token      = "test-token"
	ReadToken  = "test-read-token"
)

// The accounts. Author may merge too, so that only their authorship can count against them.
var (
	Author     = forge.User{ID: 1, Name: "author"}
	Maintainer = forge.User{ID: 2, Name: "maintainer"}
	Reader     = forge.User{ID: 3, Name: "reader"}
	Stranger   = forge.User{ID: 4, Name: "stranger"}
)

// pageSize is small, so that every list has several pages.
const pageSize = 2

// State is what a stand-in holds, in no host's own terms.
type State struct {
	Private bool
	// Head is the newest commit of pull request Number.
	Head     string
	Opened   []forge.Proposal
	Comments []forge.Comment
	// LoseAnswer makes the next pull request open, and its answer fail.
	LoseAnswer bool
	// Busy answers every request with 429 and a minute to wait.
	Busy bool
}

// API adds one maker's operations to mux, and returns the path under which they lie.
type API func(mux *http.ServeMux, state *State) (root string)

// Host is a running stand-in.
type Host struct {
	Settings forge.Settings
	mu       sync.Mutex
	state    State
}

// Start serves an API on loopback until the test ends.
func Start(t testing.TB, api API) *Host {
	h, mux := &Host{}, http.NewServeMux()
	root := api(mux, &h.state)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		switch token := cmp.Or(r.Header.Get("Authorization"), "Bearer "+r.Header.Get("Private-Token")); {
		case token != "Bearer "+Token && token != "Bearer "+ReadToken:
			refuse(w, http.StatusUnauthorized, "Bad credentials")
		case token != "Bearer "+Token && r.Method != http.MethodGet:
			refuse(w, http.StatusForbidden, "This token cannot write")
		case h.state.Busy:
			w.Header().Set("Retry-After", "60")
			refuse(w, http.StatusTooManyRequests, "Retry later")
		default:
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	h.Settings = forge.Settings{Repository: Repository, APIURL: server.URL + root, Token: Token}
	return h
}

// Change edits the state.
func (h *Host) Change(edit func(*State)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit(&h.state)
}

// State returns the state as it is now.
func (h *Host) State() (state State) {
	h.Change(func(s *State) { state = *s })
	return state
}

// Say adds a comment to pull request Number.
func (h *Host) Say(comment forge.Comment) { h.Change(func(s *State) { s.add(comment) }) }

func (s *State) add(comment forge.Comment) forge.Comment {
	comment.ID = int64(len(s.Comments) + 1)
	s.Comments = append(s.Comments, comment)
	return comment
}

type object = map[string]any

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client reports an answer that is cut short.
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, object{"message": message})
}

// fields reads a request's body. What it cannot read is missing, which the tests then notice.
func fields(r *http.Request) (body map[string]string) {
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

func (s *State) open(w http.ResponseWriter, proposal forge.Proposal, encode func(number int) object) {
	s.Opened = append(s.Opened, proposal)
	if s.LoseAnswer {
		s.LoseAnswer = false
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	answer(w, http.StatusCreated, encode(len(s.Opened)))
}

// serveComments lists, adds and edits comments, which both hosts do alike but for the routes.
func (s *State) serveComments(mux *http.ServeMux, list, edit string, self forge.User, encode func(forge.Comment) object) {
	mux.HandleFunc("GET "+list, func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
		end, comments := min(page*pageSize, len(s.Comments)), []object{}
		for _, comment := range s.Comments[min((page-1)*pageSize, end):end] {
			comments = append(comments, encode(comment))
		}
		if end < len(s.Comments) {
			next := strconv.Itoa(page + 1)
			w.Header().Set("Link", "<http://"+r.Host+r.URL.EscapedPath()+"?page="+next+`>; rel="next"`)
			w.Header().Set("X-Next-Page", next)
		}
		answer(w, http.StatusOK, comments)
	})
	mux.HandleFunc("POST "+list, func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusCreated, encode(s.add(forge.Comment{Author: self, Body: fields(r)["body"], Ours: true})))
	})
	mux.HandleFunc(edit, func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		if id < 1 || id > len(s.Comments) {
			refuse(w, http.StatusNotFound, "Not Found")
			return
		}
		comment := &s.Comments[id-1]
		comment.Body, comment.Edited = fields(r)["body"], true
		answer(w, http.StatusOK, encode(*comment))
	})
}

func timesOf(comment forge.Comment) (created, updated time.Time) {
	created = time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)
	if comment.Edited {
		return created, created.Add(time.Minute)
	}
	return created, created
}
