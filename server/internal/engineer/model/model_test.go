package model_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/engineer"
	"github.com/patchlane/patchlane/server/internal/engineer/budget"
	"github.com/patchlane/patchlane/server/internal/engineer/engineertest"
	"github.com/patchlane/patchlane/server/internal/engineer/model"
	"github.com/patchlane/patchlane/server/internal/engineer/model/anthropic"
	"github.com/patchlane/patchlane/server/internal/engineer/model/chat"
	"github.com/patchlane/patchlane/server/internal/engineer/model/openai"
	"github.com/patchlane/patchlane/server/internal/engineer/model/responses"
)

type (
	answer  = engineertest.Answer
	request = engineertest.Request
)

const (
	key      = "key-made-up-for-this-test"
	tooLarge = "Request too large for scripted on tokens per min (TPM): Limit 30000, Requested 36278."
)

var (
	use, steps  = engineertest.Use, engineertest.Steps
	fix, submit = engineertest.Fix(), engineertest.Submit()
	protocols   = map[string]func(url, key string) chat.Client{
		"openai": func(url, key string) chat.Client {
			return openai.New(chat.Endpoint{URL: url + "/v1", Model: "scripted", Key: key})
		},
		"responses": func(url, key string) chat.Client {
			return responses.New(chat.Endpoint{URL: url + "/v1", Model: "scripted", Key: key})
		},
		"anthropic": func(url, key string) chat.Client {
			return anthropic.New(chat.Endpoint{URL: url, Model: "scripted", Key: key})
		},
	}
)

type fixture struct {
	*model.Engineer
	server *engineertest.Model
	task   *engineer.Task
	log    *engineertest.Log
}

// eachProtocol runs a check against a script under each protocol.
func eachProtocol(t *testing.T, config model.Config, script engineertest.Script, check func(*testing.T, fixture)) {
	t.Parallel()
	for name, connect := range protocols {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, config := fixture{server: engineertest.NewModel(t, script)}, config
			s.task, s.log = engineertest.Task(t, engineertest.FailingShop)
			config.Client, config.Backoff = connect(s.server.URL, key), time.Millisecond
			s.Engineer = model.New(config)
			check(t, s)
		})
	}
}

func fixes(t *testing.T, s fixture) {
	t.Helper()
	proposal, err := s.Propose(t.Context(), s.task)
	if err != nil {
		t.Fatal(err)
	}
	if file, _ := proposal.Tree.File("price.go"); !strings.Contains(string(file.Data), "price - discount") {
		t.Errorf("the patch is %s", file.Data)
	}
}

func stops(t *testing.T, s fixture, givesUp bool, why string) {
	t.Helper()
	_, err := s.Propose(t.Context(), s.task)
	if _, gaveUp := errors.AsType[*engineer.GaveUp](err); err == nil || gaveUp != givesUp || !strings.Contains(err.Error(), why) {
		t.Fatalf("want gave up=%v and %q, got gave up=%v and %v", givesUp, why, gaveUp, err)
	}
	if strings.Contains(err.Error()+s.log.String(), key) {
		t.Errorf("the key is in %v or %v", err, s.log)
	}
}

func endless(r request) answer { return use("sandbox_search", "pattern", fmt.Sprint(r.Number)) }

func TestSpendAndCaching(t *testing.T) {
	price := &budget.Price{Input: new(2.0), Output: new(10.0), CacheRead: new(0.5)}
	eachProtocol(t, model.Config{Price: price}, steps(use("sandbox_read_file", "path", "price.go"), fix, submit), func(t *testing.T, s fixture) {
		fixes(t, s)
		total := s.log.Total()
		if total.GetTurns() != 3 || total.GetInputTokens() != 3000 || total.GetCachedInputTokens() != 1200 || total.GetCostMicros() != 3*(1000+200+250+500) || total.GetCostUnknown() {
			t.Errorf("the spend is %v", total)
		}
		last := s.server.Requests()[2]
		if !strings.Contains(last.Results[0], "price + discount") || !strings.Contains(fmt.Sprint(last.Header), key) || !strings.Contains(last.Body, `"required":["path"]`) {
			t.Errorf("the last request is %+v", last)
		}
		if marks := strings.Count(last.Body, "cache_control"); strings.HasSuffix(t.Name(), "anthropic") && marks != 2 {
			t.Errorf("%d cache marks in %s", marks, last.Body)
		}
		if !strings.Contains(s.log.String(), "model-patch.json") {
			t.Error("the conversation was not kept")
		}
	})
}

func TestItRecovers(t *testing.T) {
	t.Parallel()
	failing := func(times int, failure answer) engineertest.Script {
		return func(r request) answer {
			if r.Number < times {
				return failure
			}
			return steps(fix, submit)(r)
		}
	}
	broken := func(name, arguments string) answer {
		return answer{Calls: []engineertest.Call{{Name: name, Arguments: arguments}}}
	}
	for name, script := range map[string]engineertest.Script{
		"rate limit":      failing(7, answer{Status: 429, Text: "slow down"}),
		"overload":        failing(7, answer{Status: 529}),
		"bad gateway":     failing(2, answer{Status: 502, Text: "<html>"}),
		"error in a 200":  failing(7, answer{Status: 200, Text: `{"error":{"code":429,"message":"Provider returned error"}}`}),
		"failed response": failing(7, answer{Status: 200, Text: `{"status":"failed","output":[],"error":{"code":"rate_limit_exceeded","message":"Slow down."}}`}),
		"failed choice":   failing(2, answer{Status: 200, Text: `{"choices":[{"finish_reason":"error","message":{"refusal":"half a"}}]}`}),
		"empty reply":     steps(answer{}, answer{Text: " \n"}, answer{Text: "I will now fix it."}, fix, submit),
		"malformed":       steps(broken("sandbox_exec", `{"comm`), broken("", "{}"), broken("nope", "null"), broken("sandbox_exec", "[]"), fix, submit),
		"cut reply":       steps(answer{Cut: true, Calls: use("give_up", "reason", "must not run").Calls}, fix, submit),
		"several calls":   steps(answer{Calls: append(use("sandbox_git_diff").Calls, fix.Calls...)}, submit),
	} {
		t.Run(name, func(t *testing.T) { eachProtocol(t, model.Config{}, script, fixes) })
	}
}

func TestItWaitsAsLongAsItIsTold(t *testing.T) {
	script := func(r request) answer {
		if r.Number == 0 {
			return answer{Status: 429, Header: http.Header{"Retry-After": {"0.3"}}}
		}
		return steps(fix, submit)(r)
	}
	eachProtocol(t, model.Config{}, script, func(t *testing.T, s fixture) {
		start := time.Now()
		if fixes(t, s); time.Since(start) < 300*time.Millisecond || !strings.Contains(s.log.String(), "Asking again in 300ms") {
			t.Errorf("after %s: %v", time.Since(start), s.log)
		}
	})
}

func TestItSaysWhyItStops(t *testing.T) {
	t.Parallel()
	list, diff := use("sandbox_list_files"), use("sandbox_git_diff")
	noUsage := func(r request) answer { return answer{NoUsage: true, Calls: endless(r).Calls} }
	ceilings := func(c budget.Ceilings) model.Config { return model.Config{Ceilings: c} }
	priced := model.Config{Price: &budget.Price{Input: new(1000.0), Output: new(0.0)}, Ceilings: budget.Ceilings{Dollars: 2.5}}
	for name, c := range map[string]struct {
		config   model.Config
		script   engineertest.Script
		gaveUp   bool
		why      string
		requests int
	}{
		"empty":                     {model.Config{}, steps(answer{}), true, "empty replies", 5},
		"loop":                      {model.Config{}, func(r request) answer { return []answer{list, diff}[r.Turn%2] }, true, "repeated the same", 7},
		"malformed":                 {model.Config{}, steps(use("sandbox_exec")), true, "malformed", 5},
		"too long":                  {model.Config{}, steps(answer{Cut: true, Text: "and so"}), true, "length", 5},
		"declined":                  {model.Config{}, steps(answer{Decline: true}), true, "declined", 1},
		"no context":                {model.Config{}, steps(answer{Status: 400, Text: "prompt is too long"}), true, "context is too small", 4},
		"turns":                     {ceilings(budget.Ceilings{Turns: 3}), endless, true, "ceiling of 3 turns", 3},
		"tokens":                    {ceilings(budget.Ceilings{Tokens: 2000}), endless, true, "ceiling of 2000 tokens", 2},
		"no usage":                  {ceilings(budget.Ceilings{Tokens: 500}), noUsage, true, "ceiling of 500 tokens", 1},
		"tool calls":                {ceilings(budget.Ceilings{ToolCalls: 2}), endless, true, "ceiling of 2 tool calls", 2},
		"dollars":                   {priced, endless, true, "ceiling of $2.5", 3},
		"bad key":                   {model.Config{}, steps(answer{Status: 401, Text: "wrong key " + key}), false, "401 Unauthorized: wrong key", 1},
		"down":                      {model.Config{}, steps(answer{Status: 503, Text: key}), false, "503", 4},
		"limited":                   {model.Config{}, steps(answer{Status: 429}), false, "429", 10},
		"no credit":                 {model.Config{}, steps(answer{Status: 429, Text: `{"error":{"code":"insufficient_quota"}}`}), false, "quota", 1},
		"no credit, in a 200":       {model.Config{}, steps(answer{Status: 200, Text: `{"error":{"code":402,"message":"Add credits"}}`}), false, "Add credits", 1},
		"too large for the account": {model.Config{}, steps(answer{Status: 429, Text: tooLarge}), false, "tokens per min", 4},
		"not an API":                {model.Config{}, steps(answer{Status: 200, Text: "<html>"}), false, "endpoint failed", 4},
		"redirect":                  {model.Config{}, steps(answer{Status: 307, Header: http.Header{"Location": {"/v1/messages"}}}), false, "307", 1},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, c.config, c.script, func(t *testing.T, s fixture) {
				stops(t, s, c.gaveUp, c.why)
				if strings.Contains(c.why, "ceiling") {
					stops(t, s, true, c.why) // Another attempt starts from what the first spent.
					if unknown := s.log.Total().GetCostUnknown(); unknown != (c.config.Price == nil) {
						t.Errorf("the spend is %v", s.log.Total())
					}
				}
				if got := len(s.server.Requests()); got != c.requests {
					t.Errorf("%d requests, want %d", got, c.requests)
				}
			})
		})
	}
}

func TestTimeIsACeilingAcrossAttempts(t *testing.T) {
	eachProtocol(t, model.Config{Ceilings: budget.Ceilings{Time: time.Hour}}, steps(answer{Hang: true}), func(t *testing.T, s fixture) {
		if _, err := s.log.Spend(t.Context(), &pb.Spend{Milliseconds: time.Hour.Milliseconds() - 100}); err != nil {
			t.Fatal(err)
		}
		stops(t, s, true, "ceiling of 1h0m0s")
	})
}

func TestASilentEndpointIsAHarnessFault(t *testing.T) {
	eachProtocol(t, model.Config{RequestTimeout: 20 * time.Millisecond}, steps(answer{Hang: true}), func(t *testing.T, s fixture) {
		stops(t, s, false, "no answer came")
	})
}

func TestADeadEndpointIsAHarnessFault(t *testing.T) {
	t.Parallel()
	dead := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dead.Close()
	for _, connect := range protocols {
		s := fixture{Engineer: model.New(model.Config{Client: connect(dead.URL, key), Backoff: time.Millisecond})}
		s.task, s.log = engineertest.Task(t, engineertest.FailingShop)
		stops(t, s, false, "endpoint failed")
	}
}

func TestCancelStopsARequest(t *testing.T) {
	t.Parallel()
	for _, connect := range protocols {
		ctx, cancel := context.WithCancel(t.Context())
		server := engineertest.NewModel(t, func(request) answer { cancel(); return answer{Hang: true} })
		task, _ := engineertest.Task(t, engineertest.FailingShop)
		if _, err := model.New(model.Config{Client: connect(server.URL, key)}).Propose(ctx, task); !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}
}

func TestAFullContextIsShortened(t *testing.T) {
	t.Parallel()
	const window = 30_000
	for name, config := range map[string]model.Config{"refused": {}, "rate limited": {}, "declared": {ContextTokens: window/3 + 1024, MaxOutputTokens: 1024}} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, config, func(r request) answer {
				switch {
				case len(r.Body) > window && name == "rate limited":
					return answer{Status: 429, Text: tooLarge}
				case len(r.Body) > window && config.ContextTokens == 0:
					return answer{Status: 400, Text: "This model's maximum context length is 8192 tokens."}
				case len(r.Body) > window*11/10:
					return answer{Decline: true}
				case strings.Contains(r.Body, "Replaced 1 occurrence"):
					return submit
				case r.Number > 25:
					return fix
				}
				return use("sandbox_exec", "command", fmt.Sprintf("seq %d 9000", r.Number))
			}, func(t *testing.T, s fixture) {
				s.task.Evidence = []*pb.Exhibit{{Text: strings.Repeat("a long log\n", 9000)}}
				fixes(t, s)
				if last := s.server.Requests(); !strings.Contains(last[len(last)-1].Body, s.task.Title) {
					t.Error("the task was lost")
				}
			})
		})
	}
}

func TestRolesThatOnlyTalk(t *testing.T) {
	eachProtocol(t, model.Config{}, steps(answer{Text: " It mends the cause. " + key}), func(t *testing.T, s fixture) {
		opinion, err := s.Review(t.Context(), s.task, "+the diff")
		if opinion != "It mends the cause. [key]" || err != nil || s.log.Total().GetTurns() != 1 || !strings.Contains(s.server.Heard(), "+the diff") {
			t.Errorf("%q, %v, %v", opinion, err, s.log.Total())
		}
		said, spend, err := s.Complete(t.Context(), "Judge.", "Is it right?")
		if said != opinion || err != nil || spend.GetOutputTokens() != engineertest.OutputTokens || strings.Contains(s.server.Heard(), `"tools"`) {
			t.Errorf("%q, %v, %v", said, spend, err)
		}
	})
}

func TestTheHeldOutAuthorSeesNoPatchAndShowsNoTest(t *testing.T) {
	write := use("sandbox_write_file", "path", "secret_test.go", "content", strings.ReplaceAll(engineertest.DiscountTest, "TestDiscount", "TestSecret"))
	write.Text = "I will write TestSecret."
	eachProtocol(t, model.Config{}, steps(write, use("submit_held_out_tests", "tests", []string{"TestSecret"})), func(t *testing.T, s fixture) {
		s.task.Rejected = []engineer.Rejection{{Diff: "+an earlier patch"}}
		if tests, err := s.WriteHeldOut(t.Context(), s.task); err != nil || !tests.Has("secret_test.go") {
			t.Fatal(err)
		}
		if strings.Contains(s.server.Heard(), "an earlier patch") || strings.Contains(strings.ToLower(s.log.String()), "secret") {
			t.Errorf("it heard %s\nand showed %s", s.server.Heard(), s.log)
		}
	})
}
