package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/client"
	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server"
)

const defaultURL = "http://127.0.0.1:8080"

// Keys of a command's Annotations.
const (
	// Lengthy marks a command whose calls may read the whole database.
	Lengthy = "lengthy"
	// Raises marks one that, with --local, has a use for a new database.
	Raises = "raises"
)

// AddConfigFlags gives a command the flags that loadConfig reads.
func AddConfigFlags(cmd *cobra.Command) {
	cmd.Flags().String("config", "", "the server's configuration `FILE` (default $PATCHLANE_CONFIG)")
	cmd.Flags().String("database", "", "a PostgreSQL `URL` or SQLite file (default $PATCHLANE_DATABASE, or a file in $PATCHLANE_DATA)")
	cmd.Flags().Bool("trust-prepare", false, "give a repository's own prepare steps your registry passwords and this machine's loopback")
}

// LoadConfig reads the configuration that the flags and the environment name.
func LoadConfig(cmd *cobra.Command) (server.Config, error) {
	config, err := server.LoadConfig(Setting(cmd, "config", "PATCHLANE_CONFIG"))
	if err != nil {
		return config, ExitWith(ExitUsage, err)
	}
	config.Database = cmp.Or(Setting(cmd, "database", ""), config.Database)
	if trusted, _ := cmd.Flags().GetBool("trust-prepare"); trusted {
		config.Sandbox.TrustPrepare = true
	}
	return config, nil
}

// AddServerFlags gives a command the flags that connect reads.
func AddServerFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("url", "", "the server's `URL` (default $PATCHLANE_URL, or "+defaultURL+")")
	flags.String("token", "", "the bearer `TOKEN` (default $PATCHLANE_TOKEN, which other users cannot see)")
	flags.String("ca", "", "trust the certificates in this PEM `FILE` (default $PATCHLANE_CA)")
	flags.String("cert", "", "a client certificate's PEM `FILE` (default $PATCHLANE_CERT)")
	flags.String("cert-key", "", "the client certificate's key `FILE` (default $PATCHLANE_CERT_KEY)")
	flags.Bool("plaintext", false, "allow the token to go over http:// to another host")
	flags.Bool("local", false, "use the data folder on this machine, with no server or token")
	cmd.MarkFlagsMutuallyExclusive("local", "url")
	cmd.MarkFlagsMutuallyExclusive("local", "token")
}

// Setting returns a flag's value, or else an environment variable's.
func Setting(cmd *cobra.Command, flag, variable string) string {
	value, _ := cmd.Flags().GetString(flag)
	return cmp.Or(value, os.Getenv(variable))
}

// Session is a client, and the server behind it if that runs in this process.
type Session struct {
	*client.Client
	Local *server.Local
	// aboutAChange keeps an incident's states off the screen.
	aboutAChange bool
}

// ClientFor returns a client of the server in this process, for someone on whose behalf the command calls.
func (s *Session) ClientFor(ctx context.Context, caller *pb.Caller) (*client.Client, error) {
	token, err := s.Local.TokenFor(ctx, caller)
	if err != nil {
		return nil, err
	}
	return client.New(s.Local.URL, client.Options{Token: token})
}

// Close also stops a server that runs in this process.
func (s *Session) Close() {
	_ = s.Client.Close()
	if s.Local != nil {
		_ = s.Local.Close()
	}
}

// Connect opens a session with the server that the flags and the environment name.
func Connect(cmd *cobra.Command) (*Session, error) {
	if local, _ := cmd.Flags().GetBool("local"); local {
		return connectLocally(cmd)
	}
	plaintext, _ := cmd.Flags().GetBool("plaintext")
	c, err := client.New(cmp.Or(Setting(cmd, "url", "PATCHLANE_URL"), defaultURL), client.Options{
		Token:          Setting(cmd, "token", "PATCHLANE_TOKEN"),
		CAFile:         Setting(cmd, "ca", "PATCHLANE_CA"),
		CertFile:       Setting(cmd, "cert", "PATCHLANE_CERT"),
		KeyFile:        Setting(cmd, "cert-key", "PATCHLANE_CERT_KEY"),
		AllowPlaintext: plaintext,
		Timeout:        timeoutOf(cmd),
	})
	if err != nil {
		return nil, ExitWith(ExitUsage, err)
	}
	return &Session{Client: c}, nil
}

// StartLocal starts a server in this process and opens the operator's session with it.
func StartLocal(cmd *cobra.Command, options server.LocalOptions) (*Session, error) {
	config, err := LoadConfig(cmd)
	if err != nil {
		return nil, err
	}
	return StartLocalWith(cmd, config, options)
}

// StartLocalWith is StartLocal with a configuration that is already loaded.
func StartLocalWith(cmd *cobra.Command, config server.Config, options server.LocalOptions) (*Session, error) {
	local, err := server.StartLocal(cmd.Context(), config, options)
	if err != nil {
		return nil, err
	}
	c, err := client.New(local.URL, client.Options{Token: local.Token, Timeout: timeoutOf(cmd)})
	if err != nil {
		_ = local.Close()
		return nil, err
	}
	return &Session{Client: c, Local: local}, nil
}

func connectLocally(cmd *cobra.Command) (*Session, error) {
	config, err := LoadConfig(cmd)
	if _, raises := cmd.Annotations[Raises]; err == nil && !raises {
		err = server.CheckDatabase(cmd.Context(), config)
	}
	if err != nil {
		return nil, err
	}
	return StartLocalWith(cmd, config, server.LocalOptions{})
}

// timeoutOf returns zero for the client's default.
func timeoutOf(cmd *cobra.Command) time.Duration {
	if _, lengthy := cmd.Annotations[Lengthy]; lengthy {
		return 24 * time.Hour
	}
	return 0
}
