package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/store/storetest"
)

func TestAWebhookIsSentAgainWhenItsSenderIsKilled(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		var first atomic.Bool
		ids := make(chan string, 10)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			hang := first.CompareAndSwap(false, true)
			ids <- r.Header.Get("webhook-id")
			if hang {
				<-r.Context().Done()
			}
		}))
		t.Cleanup(receiver.Close)
		secret := filepath.Join(t.TempDir(), "secret")
		Succeed(t, os.WriteFile(secret, []byte("whsec_"+strings.Repeat("A", 32)), 0o600))
		p := StartProcess(t, database, Settings{"workers": 0, "webhooks": []Settings{{"url": receiver.URL, "secret_file": secret}}})
		_, err := p.Admin.CancelIncident(t.Context(), &pb.CancelIncidentRequest{IncidentId: p.Trigger(SpanFinding(""))})
		Succeed(t, err)

		unanswered := <-ids
		p.Kill()
		p.Start()
		if again := <-ids; again != unanswered {
			t.Errorf("sent %s and then %s", unanswered, again)
		}
	})
}
