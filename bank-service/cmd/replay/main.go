// Command replay sends recorded traffic to a freshly started service and prints a report as JSON.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/patchlane/patchlane/bank-service/replay"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:8080", "where the service listens")
	traffic := flag.String("traffic", "replay/traffic", "a folder of recordings (*.jsonl)")
	accounts := flag.String("accounts", "data/accounts.json", "the opening accounts")
	verbose := flag.Bool("exchanges", false, "print every exchange beside the report")
	flag.Parse()
	if err := run(*url, *traffic, *accounts, *verbose); err != nil {
		log.Fatal(err)
	}
}

func run(url, trafficDir, accountsFile string, verbose bool) error {
	accounts, err := replay.ReadAccounts(accountsFile)
	if err != nil {
		return err
	}
	traffic, err := replay.ReadTraffic(os.DirFS(trafficDir))
	if err != nil {
		return fmt.Errorf("%s: %w", trafficDir, err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	service := replay.Service{Client: http.DefaultClient, URL: url}
	if err := service.Await(ctx, 30*time.Second); err != nil {
		return err
	}
	result := replay.Run(ctx, service, accounts, traffic)
	if verbose {
		return json.NewEncoder(os.Stdout).Encode(result)
	}
	return json.NewEncoder(os.Stdout).Encode(result.Report)
}
