// Command bank serves the transfers API.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/patchlane/patchlane/bank-service/bank"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	accounts := flag.String("accounts", "data/accounts.json", "the opening accounts")
	flag.Parse()
	log.Fatal(serve(*listen, *accounts))
}

func serve(address, accountsFile string) error {
	data, err := os.ReadFile(accountsFile)
	if err != nil {
		return err
	}
	var accounts []bank.Account
	if err := json.Unmarshal(data, &accounts); err != nil {
		return fmt.Errorf("%s: %w", accountsFile, err)
	}
	ledger, err := bank.NewLedger(accounts)
	if err != nil {
		return fmt.Errorf("%s: %w", accountsFile, err)
	}
	server := &http.Server{Addr: address, Handler: bank.NewHandler(ledger), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}
