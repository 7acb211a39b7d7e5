package chalktest

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"path"
)

// storage stands in for the cloud's object store.
type storage struct {
	size    int
	file    []byte
	parts   map[string][]byte
	results map[string][]byte
}

func (s *Server) signed(name string) string {
	return s.URL + "/storage/" + name + "?signature=sig-secret"
}

func (s *Server) offerUpload() object {
	s.file, s.parts = nil, map[string][]byte{}
	way := cmp.Or(s.behaviour.Upload, "direct")
	how := object{"signedUploadUri": s.signed("whole")}
	switch way {
	case "multipart":
		how = object{"signedUploadUris": []string{s.signed("part/1"), s.signed("part/2"), s.signed("part/3"), s.signed("complete")}}
	case "azureBlock":
		how = object{"signedBlobUri": s.signed("blob"), "blockIdPrefix": "a+b", "partSize": "1000"}
	}
	return object{"uploadSessionId": "upload-1", way: how}
}

func (s *Server) serveStorage(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	query, name := r.URL.Query(), path.Base(r.URL.Path)
	hasChalkHeaders := r.Header.Get("Authorization")+r.Header.Get("X-Chalk-Env-Id")+r.Header.Get("X-Chalk-Server") != ""
	var manifest struct {
		Part   []struct{ PartNumber, ETag string }
		Latest []string
	}
	switch put := r.Method == http.MethodPut; {
	case err != nil || hasChalkHeaders || query.Get("signature") != "sig-secret" || s.behaviour.Refuse == "storage":
		http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code><SignatureProvided>sig-secret</SignatureProvided></Error>", http.StatusForbidden)
	case r.Method == http.MethodGet:
		_, _ = w.Write(s.results[name])
	case put && name == "whole":
		s.file = body
	case put && query.Get("comp") == "block":
		s.parts[query.Get("blockid")] = body
	case put && query.Get("comp") == "blocklist" && xml.Unmarshal(body, &manifest) == nil:
		for i, id := range manifest.Latest {
			if id == fmt.Sprintf("a+b-%010d", i) {
				s.file = append(s.file, s.parts[id]...)
			}
		}
	case put:
		w.Header().Set("ETag", `"tag-`+name+`"`)
		s.parts[name+w.Header().Get("ETag")] = body
	case name == "complete" && xml.Unmarshal(body, &manifest) == nil:
		for _, part := range manifest.Part {
			s.file = append(s.file, s.parts[part.PartNumber+part.ETag]...)
		}
	default:
		http.NotFound(w, r)
	}
}
