package daytona

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/patchlane/patchlane/server/internal/sandbox"
)

const (
	namePrefix = "patchlane-"
	// If Patchlane vanishes, Daytona stops and deletes a machine after idleMinutes, and after
	// lifeMinutes whatever happens.
	idleMinutes = 15
	lifeMinutes = 24 * 60

	startTime  = 5 * time.Minute
	deleteTime = 2 * time.Minute
)

// machine is what Daytona calls a sandbox.
type machine struct {
	ID, Name, State, ErrorReason string
	Labels                       map[string]string
	NetworkBlockAll              bool
	ToolboxProxyURL              string
}

func machinePath(idOrName string) string { return "/sandbox/" + url.PathEscape(idOrName) }

// startMachine returns a started machine, whose network is blocked unless online is set.
func (p *Provider) startMachine(ctx context.Context, id, role, template string, online bool) (m machine, err error) {
	wanted := map[string]any{
		"name": namePrefix + id, "snapshot": template, "user": "root", "public": false,
		"labels":           map[string]string{ownerLabel: p.owner, roleLabel: role},
		"autoStopInterval": idleMinutes, "autoDeleteInterval": 0, "ttlMinutes": lifeMinutes,
	}
	if !online {
		wanted["networkBlockAll"] = true
	}
	if p.options.Region != "" {
		wanted["target"] = p.options.Region
	}
	// The name makes this safe to repeat: after a lost answer, the second try is a conflict. It is
	// not given up with ctx, or the machine could appear after we had looked for it.
	create := jsonRequest(http.MethodPost, p.client.url+"/sandbox", wanted, &m)
	create.repeatable = true
	if err = p.client.do(context.WithoutCancel(ctx), create); statusOf(err) == http.StatusConflict {
		err = p.client.api(ctx, http.MethodGet, machinePath(namePrefix+id), nil, &m)
	}
	if err == nil && m.ID == "" {
		err = errors.New("the answer has no id")
	}
	if err != nil {
		return m, fmt.Errorf("creating a Daytona sandbox: %w", err)
	}
	if err := os.WriteFile(p.recordOf(id), []byte(m.ID), 0o600); err != nil {
		return m, err
	}
	err = p.client.poll(ctx, "start a sandbox", startTime, func(ctx context.Context) (bool, error) {
		if m.State != "started" {
			if err := p.client.api(ctx, http.MethodGet, machinePath(m.ID), nil, &m); err != nil {
				return false, err
			}
		}
		switch m.State {
		case "error", "build_failed", "destroying", "destroyed", "stopped":
			return false, fmt.Errorf("the Daytona sandbox did not start: %s %s", m.State, m.ErrorReason)
		}
		return m.State == "started", nil
	})
	if err == nil && !online && !m.NetworkBlockAll {
		err = &sandbox.Unavailable{Cause: "Daytona did not block the sandbox's network", Remedy: "Use an account that may set networkBlockAll."}
	}
	return m, err
}

// deleteMachine returns nil only once Daytona, asked by id, says that the machine is gone.
func (p *Provider) deleteMachine(ctx context.Context, idOrName string) (existed bool, err error) {
	asked := false
	err = p.client.poll(ctx, "delete a sandbox", deleteTime, func(ctx context.Context) (bool, error) {
		var m machine
		err := p.client.api(ctx, http.MethodGet, machinePath(idOrName), nil, &m)
		if statusOf(err) == http.StatusNotFound || err == nil && m.State == "destroyed" {
			return true, nil
		} else if err != nil {
			return false, err
		}
		if existed, idOrName = true, m.ID; asked && m.State == "error" {
			return false, fmt.Errorf("deleting the Daytona sandbox %s: %s", m.ID, m.ErrorReason)
		}
		if asked {
			return false, nil
		}
		err = p.client.api(ctx, http.MethodDelete, machinePath(m.ID), nil, nil)
		// A conflict is another change of state, which has to end first.
		if status := statusOf(err); status == http.StatusConflict || status == http.StatusNotFound {
			return false, nil
		}
		asked = true
		return false, err
	})
	return existed, err
}
