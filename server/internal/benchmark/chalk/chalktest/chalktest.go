// Package chalktest is a fake Chalk for tests. It decodes the Parquet and the Arrow schema that it is
// sent, and runs the scorers' SQL over them in SQLite. It shares the client's reading of the contract.
package chalktest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The fake's one account.
const (
	ClientID     = "client-1"
	ClientSecret = "ts-very-secret"
	token        = "token-1"
	environment  = "env-1"
)

// Behaviour chooses how the fake acts. The zero value succeeds, with a direct upload.
type Behaviour struct {
	// Upload is "direct", "resumable", "multipart" or "azureBlock".
	Upload string
	// Refuse names a method, or "storage", that answers with an error.
	Refuse string
	// Status is how runs end, such as "FAILED".
	Status string
	// Tamper may change the result rows before they are written.
	Tamper func(results []map[string]any) []map[string]any
}

// Server is a running fake.
type Server struct {
	URL string

	mu        sync.Mutex
	behaviour Behaviour
	storage
	dataset    []map[string]any
	evaluation evaluation
	polls      int
}

// Start serves until the test ends.
func Start(t testing.TB, behaviour Behaviour) *Server {
	s := &Server{behaviour: behaviour}
	web := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(web.Close)
	s.URL = web.URL
	return s
}

// Behave changes how the fake acts from now on.
func (s *Server) Behave(behaviour Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = behaviour
}

// Dataset returns the rows that were last uploaded.
func (s *Server) Dataset() []map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.dataset
}

type object = map[string]any

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if strings.HasPrefix(r.URL.Path, "/storage/") {
		s.serveStorage(w, r)
		return
	}
	answer, err := s.answer(r)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		answer = object{"code": "failed_precondition", "message": err.Error()}
	}
	_ = json.NewEncoder(w).Encode(answer) // The client reports a broken answer.
}

type request struct {
	evaluation
	ClientID                                  string `json:"client_id"`
	ClientSecret                              string `json:"client_secret"`
	GrantType                                 string `json:"grant_type"`
	ContentSize, PartSize                     string
	UploadSessionID, DatasetName              string
	ArrowSchemaSerialized                     []byte
	EvaluationID, EvaluationRunID, RevisionID string
}

func (s *Server) answer(r *http.Request) (_ object, err error) {
	var in request
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return nil, err
	}
	signedIn := r.Header.Get("Authorization") == "Bearer "+token && r.Header.Get("X-Chalk-Env-Id") == environment
	const datasets, evaluations = "/chalk.server.v1.DatasetMetadataService/", "/chalk.evaluation.v1.EvaluationService/"
	switch call := r.URL.Path; {
	case r.Header.Get("X-Chalk-Server") != "go-api" || r.Header.Get("Content-Type") != "application/json":
		return nil, errors.New("wrong headers")
	case path.Base(call) == s.behaviour.Refuse:
		return nil, errors.New("evaluations are not enabled")
	case call == "/v1/oauth/token" && in.ClientID == ClientID && in.ClientSecret == ClientSecret && in.GrantType == "client_credentials":
		return object{"access_token": token, "primary_environment": environment, "environment_id_to_name": object{environment: "prod"}}, nil
	case !signedIn:
		return nil, fmt.Errorf("not signed in, with %q", in.ClientSecret)
	case call == datasets+"GetDatasetUploadUris":
		s.size, err = strconv.Atoi(in.ContentSize)
		return s.offerUpload(), err
	case call == datasets+"FinalizeDatasetUpload" && in.UploadSessionID == "upload-1" && len(s.file) == s.size:
		s.dataset, err = decode(s.file, in.ArrowSchemaSerialized)
		return object{"dataset": object{"id": "dataset-1", "mostRecentRevision": object{"offlineQueryId": "revision-1"}}}, err
	case call == evaluations+"CreateEvaluation" && in.DatasetID == "dataset-1" && in.DatasetRevisionID == "revision-1":
		s.evaluation = in.evaluation
		return object{"evaluation": object{"id": "evaluation-1"}}, nil
	case call == evaluations+"CreateEvaluationRun" && in.EvaluationID == "evaluation-1":
		s.polls = 0
		return object{"evaluationRun": object{"id": "run-1"}}, s.run()
	case call == evaluations+"GetEvaluationRun" && in.EvaluationRunID == "run-1":
		return object{"evaluationRun": s.poll()}, nil
	case call == datasets+"GetDatasetRevisionDownloadLinks" && in.RevisionID == "revision-2":
		return object{"outputUrls": []string{s.signed("result/0"), s.signed("result/1")}}, nil
	}
	return nil, errors.New("unexpected call of " + r.URL.Path)
}

func (s *Server) poll() object {
	const status = "EVALUATION_RUN_STATUS_"
	switch s.polls++; {
	case s.polls == 1:
		return object{"status": status + "FINALIZING"}
	case s.behaviour.Status != "":
		return object{"status": status + s.behaviour.Status, "errorMessage": "the query ran out of memory"}
	}
	return object{"status": status + "SUCCEEDED", "resultDatasetRevisionId": "revision-2"}
}
