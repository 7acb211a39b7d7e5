package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/delivery"
	"github.com/patchlane/patchlane/server/internal/delivery/forge"
	"github.com/patchlane/patchlane/server/internal/delivery/github"
	"github.com/patchlane/patchlane/server/internal/delivery/gitlab"
	"github.com/patchlane/patchlane/server/internal/delivery/thread"
	"github.com/patchlane/patchlane/server/internal/input"
	"github.com/patchlane/patchlane/server/internal/local"
)

// WebhookConfig is a receiver of Standard Webhooks.
type WebhookConfig struct {
	URL string `yaml:"url"`
	// SecretEnv names the variable, or SecretFile the file, that holds the signing secret.
	SecretEnv  string `yaml:"secret_env"`
	SecretFile string `yaml:"secret_file"`
	// Events and Targets default to all.
	Events  []string `yaml:"events"`
	Targets []string `yaml:"targets"`
}

// DeliverConfig asks for a branch with each approved fix of a target.
type DeliverConfig struct {
	// Remote defaults to the target's git_url.
	Remote string `yaml:"remote"`
	// Base defaults to the target's ref, if that is a branch, and else to the default branch.
	Base        string `yaml:"base"`
	Private     bool   `yaml:"private"`
	AllowPublic bool   `yaml:"allow_public"`
	// Forges are by name. In a file each name is a key beside the others.
	Forges map[string]*ForgeConfig `yaml:"-"`
}

// forges registers each forge under the name that configurations and commands call it by.
var forges = map[string]forge.New{
	"github": github.New,
	"gitlab": gitlab.New,
}

// UnmarshalYAML decodes a struct with a field for each forge, so that any other key is still refused with its line.
func (d *DeliverConfig) UnmarshalYAML(decode func(any) error) error {
	fields := reflect.VisibleFields(reflect.TypeFor[DeliverConfig]())
	for name := range forges {
		fields = append(fields, reflect.StructField{Name: "Forge" + name, Type: reflect.TypeFor[*ForgeConfig](), Tag: reflect.StructTag(`yaml:"` + name + `"`)})
	}
	decoded := reflect.New(reflect.StructOf(fields)).Elem()
	if err := decode(decoded.Addr().Interface()); err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(d).Elem().Fields() {
		value.Set(decoded.FieldByName(field.Name))
	}
	d.Forges = map[string]*ForgeConfig{}
	for name := range forges {
		if settings := decoded.FieldByName("Forge" + name).Interface().(*ForgeConfig); settings != nil {
			d.Forges[name] = settings
		}
	}
	return nil
}

func (d *DeliverConfig) anchor(anchor func(...*string)) {
	if !strings.Contains(d.Remote, ":") {
		anchor(&d.Remote)
	}
	for _, settings := range d.Forges {
		anchor(&settings.TokenFile)
	}
}

// ForgeConfig asks for a pull request too.
type ForgeConfig struct {
	Repository string `yaml:"repository"`
	APIURL     string `yaml:"api_url"`
	TokenEnv   string `yaml:"token_env"`
	TokenFile  string `yaml:"token_file"`
}

// wireDelivery must follow wireService. A command queues what its decisions call for, and leaves the
// sending to a server.
func (n *node) wireDelivery(context.Context) error {
	outbox := &delivery.Outbox{
		Store: n.store, Evidence: n.pipeline.Evidence, Repositories: map[string]*delivery.Repository{},
		Logger: n.logger, QueueLogger: n.cfg.LogLevel.ofQueue().logger(),
	}
	for i, cfg := range n.cfg.Webhooks {
		hook, err := n.newWebhook(cfg)
		if slices.ContainsFunc(n.cfg.Webhooks[:i], func(other WebhookConfig) bool { return other.URL == cfg.URL }) {
			err = errors.New("an earlier webhook has the same url")
		}
		if err != nil {
			return input.Bad(fmt.Errorf("webhooks[%d]: %w", i, err))
		}
		outbox.Webhooks = append(outbox.Webhooks, hook)
	}
	for name, target := range n.cfg.Targets {
		if target.Deliver == nil {
			continue
		}
		repository, err := n.newRepository(name, target)
		if err != nil {
			return input.Bad(fmt.Errorf("targets.%s.deliver: %w", name, err))
		}
		outbox.Repositories[name] = repository
	}
	if n.private {
		outbox.Quiet = func(in *pb.Incident) bool {
			return in.GetScenario() != nil || strings.HasPrefix(in.GetFinding().GetTarget(), local.TargetPrefix)
		}
	} else {
		n.loops = append(n.loops, outbox.Run)
	}
	n.store.OnChange(outbox.OnChange)
	return nil
}

func (n *node) newWebhook(cfg WebhookConfig) (*delivery.Webhook, error) {
	secret, err := n.secret("secret", cfg.SecretEnv, cfg.SecretFile)
	if err != nil {
		return nil, err
	}
	return delivery.NewWebhook(cfg.URL, secret, cfg.Events, cfg.Targets)
}

func (n *node) newRepository(name string, target TargetConfig) (*delivery.Repository, error) {
	cfg := target.Deliver
	repository := &delivery.Repository{
		Remote: cmp.Or(cfg.Remote, target.GitURL), Base: cfg.Base, Ref: target.Ref, Private: cfg.Private, AllowPublic: cfg.AllowPublic,
		CacheDir: filepath.Join(n.cfg.CacheDir, "delivery", fmt.Sprintf("%.16x.git", sha256.Sum256([]byte(n.cfg.DataDir+"\x00"+name)))),
	}
	if len(cfg.Forges) > 1 {
		return nil, errors.New("it names two forges, and a fix goes to one")
	}
	for key, settings := range cfg.Forges {
		token, err := n.secret("token", settings.TokenEnv, settings.TokenFile)
		if err == nil {
			repository.Forge, err = newForge(key, forge.Settings{Repository: settings.Repository, APIURL: settings.APIURL, Token: token})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	return repository, repository.Check()
}

func newForge(name string, settings forge.Settings) (forge.Forge, error) {
	if forges[name] == nil {
		return nil, fmt.Errorf("the forge %q is none of %s", name, strings.Join(slices.Sorted(maps.Keys(forges)), ", "))
	}
	return forges[name](settings)
}

// unsentSecret stands in for a secret inside a command, which sends nothing and so needs none.
const unsentSecret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// secret reads a credential from where the configuration says, and keeps it out of the evidence.
func (n *node) secret(key, variable, file string) (string, error) {
	if (variable == "") == (file == "") {
		return "", fmt.Errorf("give either %s_env or %[1]s_file", key)
	}
	value, err := []byte(os.Getenv(variable)), error(nil)
	if file != "" {
		value, err = os.ReadFile(file)
	}
	secret := strings.TrimSpace(string(value))
	switch {
	case secret != "":
		n.service.Secrets = append(n.service.Secrets, secret)
		return secret, nil
	case n.private:
		return unsentSecret, nil
	}
	return "", cmp.Or(err, fmt.Errorf("%s is empty", cmp.Or(file, "$"+variable)))
}

// What a pull request's comments give to commands.
type (
	ForgeSettings = forge.Settings
	Thread        = thread.Thread
)

// ErrMoved means that a pull request's newest commit is another than its Thread's.
var ErrMoved = thread.ErrMoved

// NewThread names the comments of a pull request on the forge of that name.
func NewThread(name string, settings ForgeSettings, number int, commit string) (Thread, error) {
	host, err := newForge(name, settings)
	return Thread{Forge: host, Number: number, Commit: commit}, input.Bad(err)
}

// AnswerLine is the comment with which a maintainer accepts a question for one commit.
func AnswerLine(commit, name string) string { return thread.AnswerLine(commit, name) }
