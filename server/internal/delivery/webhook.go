package delivery

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/retry"
	"github.com/patchlane/patchlane/server/internal/store"
)

// Webhook is a receiver that the operator configured.
type Webhook struct {
	url    *url.URL
	signer *standardwebhooks.Webhook
	// events and targets are empty for all.
	events, targets []string
}

// NewWebhook checks a receiver's settings. Its errors never repeat the URL or the secret.
func NewWebhook(address, secret string, events, targets []string) (*Webhook, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("url must start with https:// or http://")
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("the secret must be whsec_ and 24 to 64 random bytes in base64: make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	for _, event := range events {
		if !slices.Contains(eventTypes, event) {
			return nil, fmt.Errorf("the event %q is none of %s", event, strings.Join(eventTypes, ", "))
		}
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	return &Webhook{parsed, signer, events, targets}, err
}

func (w *Webhook) lane() string {
	return fmt.Sprintf("webhook %.12x", sha256.Sum256([]byte(w.url.String())))
}

// describe leaves out the path, which many services use as a secret.
func (w *Webhook) describe() string { return w.url.Scheme + "://" + w.url.Host }

func (w *Webhook) wants(m message) bool {
	return (len(w.events) == 0 || slices.Contains(w.events, m.Type)) && (len(w.targets) == 0 || slices.Contains(w.targets, m.Data.Target))
}

// send keeps the parcel's id over all attempts, so that a receiver can tell a repeat.
func (w *Webhook) send(ctx context.Context, p *store.Parcel) (receipt, error) {
	id, now := "msg_"+p.ID, time.Now()
	signature, err := w.signer.Sign(id, now, p.Payload)
	if err != nil {
		return receipt{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url.String(), bytes.NewReader(p.Payload))
	if err != nil {
		return receipt{}, forge.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Patchlane")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := forge.HTTPClient().Do(request)
	if err != nil {
		return receipt{}, forge.WithoutURL(err)
	}
	defer response.Body.Close()
	answer := fmt.Sprintf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch {
	case response.StatusCode/100 == 2:
		return receipt{detail: answer}, nil
	case response.StatusCode == http.StatusGone:
		return receipt{}, retry.Neverf("%s", answer)
	}
	return receipt{}, retry.Later{Cause: errors.New(answer), Wait: retry.After(response)}
}
