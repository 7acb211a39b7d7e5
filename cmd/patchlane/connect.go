package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/patchlane/patchlane/client"
	"github.com/patchlane/patchlane/server"
)

const defaultURL = "http://127.0.0.1:8080"

// addConfigFlags gives a command the flags that loadConfig reads.
func addConfigFlags(cmd *cobra.Command) {
	cmd.Flags().String("config", "", "the server's configuration `FILE` (default $PATCHLANE_CONFIG)")
	cmd.Flags().String("database", "", "a PostgreSQL `URL` or SQLite file (default $PATCHLANE_DATABASE, or a file in $PATCHLANE_DATA)")
}

// loadConfig reads the configuration that the flags and the environment name.
func loadConfig(cmd *cobra.Command) (server.Config, error) {
	config, err := server.LoadConfig(setting(cmd, "config", "PATCHLANE_CONFIG"))
	if err != nil {
		return config, exitWith(exitUsage, err)
	}
	config.Database = cmp.Or(setting(cmd, "database", ""), config.Database)
	return config, nil
}

// addServerFlags gives a command the flags that connect reads.
func addServerFlags(cmd *cobra.Command) {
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

// setting returns a flag's value, or else an environment variable's.
func setting(cmd *cobra.Command, flag, variable string) string {
	value, _ := cmd.Flags().GetString(flag)
	return cmp.Or(value, os.Getenv(variable))
}

// session is a client, and the server behind it if that runs in this process.
type session struct {
	*client.Client
	local *server.Local
}

// Close also stops a server that runs in this process.
func (s *session) Close() {
	_ = s.Client.Close()
	if s.local != nil {
		_ = s.local.Close()
	}
}

// connect opens a session with the server that the flags and the environment name.
func connect(cmd *cobra.Command) (*session, error) {
	if local, _ := cmd.Flags().GetBool("local"); local {
		return startLocal(cmd, server.LocalOptions{})
	}
	plaintext, _ := cmd.Flags().GetBool("plaintext")
	c, err := client.New(cmp.Or(setting(cmd, "url", "PATCHLANE_URL"), defaultURL), client.Options{
		Token:          setting(cmd, "token", "PATCHLANE_TOKEN"),
		CAFile:         setting(cmd, "ca", "PATCHLANE_CA"),
		CertFile:       setting(cmd, "cert", "PATCHLANE_CERT"),
		KeyFile:        setting(cmd, "cert-key", "PATCHLANE_CERT_KEY"),
		AllowPlaintext: plaintext,
	})
	if err != nil {
		return nil, exitWith(exitUsage, err)
	}
	return &session{Client: c}, nil
}

// startLocal starts a server in this process and opens the operator's session with it.
func startLocal(cmd *cobra.Command, options server.LocalOptions) (*session, error) {
	config, err := loadConfig(cmd)
	if err != nil {
		return nil, err
	}
	return startLocalWith(cmd, config, options)
}

func startLocalWith(cmd *cobra.Command, config server.Config, options server.LocalOptions) (*session, error) {
	local, err := server.StartLocal(cmd.Context(), config, options)
	if err != nil {
		return nil, err
	}
	c, err := client.New(local.URL, client.Options{Token: local.Token})
	if err != nil {
		_ = local.Close()
		return nil, err
	}
	return &session{c, local}, nil
}
