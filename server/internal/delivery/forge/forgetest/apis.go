package forgetest

import (
	"fmt"
	"net/http"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
)

// GitHub is the part of GitHub's REST API that Patchlane uses, as a workflow's token sees it.
func GitHub(mux *http.ServeMux, s *State) string {
	const root, repository = "/api/v3", "/api/v3/repos/" + Repository
	user := func(u forge.User) object { return object{"id": u.ID, "login": u.Name} }
	pull := func(number int) object {
		return object{"html_url": fmt.Sprint("https://github.example/shop/pay/pull/", number)}
	}
	mux.HandleFunc("GET "+root+"/user", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	})
	mux.HandleFunc("GET "+repository, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"private": s.Private})
	})
	mux.HandleFunc("GET "+repository+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		found := []object{}
		for i, opened := range s.Opened {
			if r.FormValue("head") == "shop:"+opened.Branch && r.FormValue("state") == "all" {
				found = append(found, pull(i+1))
			}
		}
		answer(w, http.StatusOK, found)
	})
	mux.HandleFunc("POST "+repository+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		body := fields(r)
		s.open(w, forge.Proposal{Branch: body["head"], Base: body["base"], Title: body["title"], Body: body["body"]}, pull)
	})
	mux.HandleFunc(fmt.Sprint("GET "+repository+"/pulls/", Number), func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"user": user(Author), "head": object{"sha": s.Head}})
	})
	mux.HandleFunc("GET "+repository+"/collaborators/{name}/permission", func(w http.ResponseWriter, r *http.Request) {
		permission := map[string]string{Author.Name: "admin", Maintainer.Name: "write", Reader.Name: "read"}[r.PathValue("name")]
		if permission == "" {
			refuse(w, http.StatusNotFound, "Not Found")
			return
		}
		answer(w, http.StatusOK, object{"permission": permission})
	})
	s.serveComments(mux, fmt.Sprint(repository+"/issues/", Number, "/comments"), "PATCH "+repository+"/issues/comments/{id}",
		forge.User{ID: 9, Name: "github-actions[bot]"}, func(c forge.Comment) object {
			created, updated := timesOf(c)
			return object{"id": c.ID, "user": user(c.Author), "body": c.Body, "created_at": created, "updated_at": updated}
		})
	return root
}

// GitLab is the part of GitLab's REST API that Patchlane uses, as a project's access token sees it.
func GitLab(mux *http.ServeMux, s *State) string {
	const root, project = "/api/v4", "/api/v4/projects/shop%2Fpay"
	self, ours := forge.User{ID: 9, Name: "project_1_bot"}, fmt.Sprint(project+"/merge_requests/", Number)
	user := func(u forge.User) object { return object{"id": u.ID, "username": u.Name} }
	request := func(number int) object {
		return object{"web_url": fmt.Sprint("https://gitlab.example/shop/pay/-/merge_requests/", number), "source_project_id": 1, "target_project_id": 1}
	}
	mux.HandleFunc("GET "+root+"/user", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, user(self)) })
	mux.HandleFunc("GET "+project, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"visibility": map[bool]string{true: "private", false: "internal"}[s.Private]})
	})
	mux.HandleFunc("GET "+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		found := []object{{"web_url": "https://gitlab.example/from-a-fork", "source_project_id": 2, "target_project_id": 1}}
		for i, opened := range s.Opened {
			if r.FormValue("source_branch") == opened.Branch {
				found = append(found, request(i+1))
			}
		}
		answer(w, http.StatusOK, found)
	})
	mux.HandleFunc("POST "+project+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		body := fields(r)
		s.open(w, forge.Proposal{Branch: body["source_branch"], Base: body["target_branch"], Title: body["title"], Body: body["description"]}, request)
	})
	mux.HandleFunc("GET "+ours, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"author": user(Author), "sha": s.Head})
	})
	mux.HandleFunc("GET "+project+"/members/all/{id}", func(w http.ResponseWriter, r *http.Request) {
		level := map[string]int{fmt.Sprint(Author.ID): 50, fmt.Sprint(Maintainer.ID): 40, fmt.Sprint(Reader.ID): 30}[r.PathValue("id")]
		if level == 0 {
			refuse(w, http.StatusNotFound, "404 Not found")
			return
		}
		answer(w, http.StatusOK, object{"access_level": level})
	})
	s.serveComments(mux, ours+"/notes", "PUT "+ours+"/notes/{id}", self, func(c forge.Comment) object {
		created, updated := timesOf(c)
		return object{"id": c.ID, "author": user(c.Author), "body": c.Body, "system": false, "created_at": created, "updated_at": updated}
	})
	return root
}
