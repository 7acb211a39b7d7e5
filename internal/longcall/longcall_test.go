package longcall

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestACallOutlastsItsRequestAndIsCollectedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls Calls[error]
		request, end := context.WithCancel(t.Context())
		ticket := calls.Start(request, func(ctx context.Context) error {
			time.Sleep(90 * time.Second)
			return ctx.Err()
		})
		if _, done, err := calls.Wait(request, ticket, Limit); done || err != nil {
			t.Fatalf("at the limit: %v, %v", done, err)
		}
		end()
		if result, done, err := calls.Wait(t.Context(), ticket, Limit); result != nil || !done || err != nil {
			t.Fatalf("at the end: %v, %v, %v", result, done, err)
		}
		if _, _, err := calls.Wait(t.Context(), ticket, Limit); !errors.Is(err, ErrUnknownTicket) {
			t.Errorf("a second time: %v", err)
		}
	})
}

func TestAClientThatCancelsEndsTheWork(t *testing.T) {
	var calls Calls[error]
	ticket := calls.Start(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := calls.Wait(cancelled, ticket, Limit); err == nil {
		t.Fatal("a cancelled wait gave no error")
	}
	if result, _, _ := calls.Wait(t.Context(), ticket, Limit); !errors.Is(result, context.Canceled) {
		t.Errorf("the work ended with %v", result)
	}
}

func TestAPanicIsTheCallsErrorAndNotTheServersEnd(t *testing.T) {
	var calls Calls[int]
	ticket := calls.Start(t.Context(), func(context.Context) int { panic("broken") })
	if _, _, err := calls.Wait(t.Context(), ticket, Limit); err == nil {
		t.Error("it gave no error")
	}
}
