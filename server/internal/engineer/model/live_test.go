//go:build live

package model_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
)

// TestALiveServer talks to a keyless server, such as llama.cpp's, that offers both protocols at
// PATCHLANE_LIVE_URL. It checks that the server takes every request, not that the model is able.
func TestALiveServer(t *testing.T) {
	url := os.Getenv("PATCHLANE_LIVE_URL")
	if url == "" {
		t.Fatal("set PATCHLANE_LIVE_URL, as in http://127.0.0.1:8080")
	}
	for name, connect := range protocols {
		t.Run(name, func(t *testing.T) {
			live := model.New(model.Config{Client: connect(url, ""), MaxOutputTokens: 16, Ceilings: budget.Ceilings{Turns: 3}})
			task, log := engineertest.Task(t, engineertest.FailingShop)
			task.Evidence = []*pb.Exhibit{{Text: strings.Repeat("a log that overfills a small context\n", 5000)}}
			_, err := live.Propose(t.Context(), task)
			t.Log(err, log.Total(), log)
			if _, gaveUp := errors.AsType[*engineer.GaveUp](err); err != nil && !gaveUp || log.Total().GetOutputTokens() == 0 {
				t.Error("the server and the loop do not agree")
			}
		})
	}
}
