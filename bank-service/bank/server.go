package bank

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
)

type server struct {
	ledger *Ledger
}

// NewHandler serves the ledger over HTTP.
func NewHandler(ledger *Ledger) http.Handler {
	s := &server{ledger: ledger}
	mux := http.NewServeMux()
	mux.Handle("POST /api/transfers", s.route(http.StatusCreated, s.createTransfer))
	mux.Handle("GET /api/accounts/{id}", s.route(http.StatusOK, s.getAccount))
	mux.Handle("GET /api/accounts/{id}/transfers", s.route(http.StatusOK, s.listTransfers))
	mux.Handle("GET /api/fees/quote", s.route(http.StatusOK, s.quoteFee))
	return mux
}

// route identifies the caller, runs handle and writes its answer as JSON.
func (s *server) route(success int, handle func(customerID string, r *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		customerID := r.Header.Get("X-Customer-Id")
		if !s.ledger.HasCustomer(customerID) {
			writeError(w, ErrUnknownCustomer)
			return
		}
		answer, err := handle(customerID, r)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, success, answer)
	}
}

func (s *server) createTransfer(customerID string, r *http.Request) (any, error) {
	order, err := readOrder(customerID, r)
	if err != nil {
		return nil, err
	}
	return s.ledger.Transfer(order)
}

func (s *server) getAccount(customerID string, r *http.Request) (any, error) {
	return s.ledger.Account(customerID, r.PathValue("id"))
}

func (s *server) listTransfers(customerID string, r *http.Request) (any, error) {
	transfers, err := s.ledger.History(customerID, r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	return map[string][]Transfer{"transfers": transfers}, nil
}

func (s *server) quoteFee(_ string, r *http.Request) (any, error) {
	amountCents, err := parseCents(r.URL.Query().Get("amount_cents"))
	if err != nil {
		return nil, err
	}
	return NewQuote(amountCents)
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusUnprocessableEntity
	switch {
	case errors.Is(err, ErrUnknownCustomer):
		status = http.StatusUnauthorized
	case errors.Is(err, ErrNotOwner):
		status = http.StatusForbidden
	case errors.Is(err, ErrUnknownAccount):
		status = http.StatusNotFound
	}
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Printf("writing a response: %v", err)
	}
}
