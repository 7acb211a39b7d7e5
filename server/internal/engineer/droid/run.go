package droid

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/patchlane/patchlane/internal/text"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/prompt"
	"github.com/patchlane/patchlane/server/internal/engineer/tools"
)

const (
	startLimit = 2 * time.Minute
	// settleLimit is how long Droid has to report its last usage once the work has ended.
	settleLimit = 5 * time.Second
	reminder    = "You ended without handing in a report that parses. Call the tool that submits your work, with valid arguments, or call give_up."
)

// run is one Droid session.
type run struct {
	config  Config
	droid   *process
	session *tools.Session
	role    prompt.Role
	log     engineer.Log

	calls map[string]toolUse
	paid  budget.Usage
	// What Droid last said and last complained of, and why its turn ended, if it has.
	said, complaint, ending string
}

// sandboxTools are the session's tools as Droid names them.
func (r *run) sandboxTools() (names []string) {
	for _, tool := range tools.For(r.role) {
		names = append(names, tools.ServerName+"___"+tool.Name)
	}
	return names
}

// begin opens the session and, before any word reaches a model, checks which tools it really has.
func (r *run) begin(ctx context.Context, server *toolServer) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("the Droid CLI was not ready in %s", startLimit))
	defer cancel()
	allowed := append(r.sandboxTools(), r.config.HelperTools...)
	_, err := r.call(ctx, "droid.initialize_session", object{
		"machineId": "patchlane", "cwd": r.droid.home.path("work"), "modelId": modelID(r.config),
		"interactionMode": "auto", "autonomyLevel": "off", "disableBuiltinSkills": true, "restrictToolIds": allowed,
		"mcpServers": []object{{
			"type": "http", "name": tools.ServerName, "url": server.url, "oauth": false,
			"headers": []object{{"name": "Authorization", "value": server.authorization}},
		}},
	})
	if err != nil {
		return err
	}
	result, err := r.call(ctx, "droid.list_tools", object{})
	if err != nil {
		return err
	}
	var listed struct {
		Tools []struct {
			LLMID            string
			CurrentlyAllowed *bool
		}
	}
	if err := json.Unmarshal(result, &listed); err != nil {
		return fmt.Errorf("refusing to start Droid, whose list of tools cannot be read: %w", err)
	}
	missing := r.sandboxTools()
	for _, tool := range listed.Tools {
		if tool.CurrentlyAllowed != nil && !*tool.CurrentlyAllowed {
			continue
		}
		if !slices.Contains(allowed, tool.LLMID) {
			return fmt.Errorf("refusing to start Droid, since its host tool %q is enabled", tool.LLMID)
		}
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == tool.LLMID })
	}
	if len(missing) > 0 {
		return fmt.Errorf("refusing to start Droid, which does not offer %s", strings.Join(missing, ", "))
	}
	return nil
}

// finish has Droid work until the session ends, and reminds it once if it stops short of that.
func (r *run) finish(ctx context.Context, brief string) error {
	for _, say := range []string{brief, reminder} {
		if err := r.turn(ctx, say); err != nil || r.session.Ended() {
			return err
		}
		// Droid exits 0 whatever became of the turn.
		if r.ending != "completed" {
			return fmt.Errorf("the turn in Droid ended with %q: %s", r.ending, text.Line(r.complaint, 600))
		}
		// Droid's habit is to give a typed result as its last words.
		if report := strings.TrimPrefix(strings.Trim(r.said, "` \n"), "json"); r.role == prompt.Patch && json.Valid([]byte(report)) {
			if r.session.Call(ctx, tools.SubmitReport, []byte(report)); r.session.Ended() {
				return nil
			}
		}
	}
	return &engineer.GaveUp{Reason: "Droid twice ended its turn without a report that parses"}
}

func (r *run) turn(ctx context.Context, say string) error {
	if err := r.checkCeilings(ctx); err != nil {
		return err
	}
	r.said, r.ending = "", ""
	if _, err := r.call(ctx, "droid.add_user_message", object{"text": say}); err != nil {
		return err
	}
	for r.ending == "" {
		_, err := r.next(ctx)
		if _, spent := errors.AsType[*engineer.GaveUp](err); spent || r.session.Ended() {
			r.settle(ctx)
			return err
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settle stops the turn and waits for its end, since usage is reported a step late.
func (r *run) settle(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	r.droid.request("droid.interrupt_session", object{})
	for r.ending == "" {
		m, err := r.droid.receive(ctx)
		if err != nil {
			return
		}
		if m.Method == sessionNotification {
			_ = r.observe(ctx, m.Params) // The outcome is already decided.
		}
	}
}

func (r *run) call(ctx context.Context, method string, params object) (json.RawMessage, error) {
	id := r.droid.request(method, params)
	for {
		m, err := r.next(ctx)
		switch {
		case err != nil:
			return nil, err
		case m.Error != nil:
			return nil, fmt.Errorf("the Droid CLI refused %s: %s", method, text.Line(m.Error.Message, 600))
		case m.Type == "response" && m.ID == id:
			return m.Result, nil
		}
	}
}

// next deals with Droid's next message, and returns it.
func (r *run) next(ctx context.Context) (message, error) {
	m, err := r.droid.receive(ctx)
	switch {
	case err != nil:
	case m.Method == sessionNotification:
		err = r.observe(ctx, m.Params)
	case m.Type == "request":
		r.answer(m)
	}
	return m, err
}

// answer permits the sandbox's tools and nothing else, as a second guard behind the list of tools.
func (r *run) answer(request message) {
	if request.Method != "droid.request_permission" {
		r.droid.write(object{"type": "response", "id": request.ID, "error": object{"code": -32601, "message": "nobody is here to ask"}})
		return
	}
	var asked struct{ ToolUses []struct{ ToolUse toolUse } }
	permitted := json.Unmarshal(request.Params, &asked) == nil && len(asked.ToolUses) > 0
	for _, use := range asked.ToolUses {
		permitted = permitted && r.allows(use.ToolUse.Name)
	}
	option := "cancel"
	if permitted {
		option = "proceed_once"
	}
	r.droid.write(object{"type": "response", "id": request.ID, "result": object{"selectedOption": option}})
}

func (r *run) allows(tool string) bool {
	return slices.Contains(r.sandboxTools(), tool) || slices.Contains(r.config.HelperTools, tool)
}
