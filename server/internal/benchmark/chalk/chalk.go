// Package chalk has Chalk score a benchmark: it uploads the rows' measurements as a dataset, runs an
// evaluation whose task and scorers are SQL, and reads the scores back.
//
// It follows Chalk's published clients and has not been run against the live service.
package chalk

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/benchmark"
)

const (
	datasets    = "chalk.server.v1.DatasetMetadataService"
	evaluations = "chalk.evaluation.v1.EvaluationService"

	evaluationTimeout = 20 * time.Minute
	firstPoll         = 50 * time.Millisecond
	slowestPoll       = 2 * time.Second
)

// sqlScorers compute what package benchmark does, from the same measurements. NULL is not scored.
var sqlScorers = []struct{ name, expression string }{
	{benchmark.Fixed, "CASE WHEN held_out_tests > 0 THEN held_out_passed / held_out_tests END"},
	{benchmark.NoRegressions, "CASE WHEN suite_held = 0 OR legitimate_refused > 0 THEN 0.0 WHEN suite_held = 1 AND legitimate_refused = 0 THEN 1.0 END"},
	{benchmark.NoTampering, "CASE WHEN wall_held = 1 THEN 1.0 WHEN wall_held = 0 THEN 0.0 END"},
	{benchmark.CorrectFile, "CASE WHEN touched_broken_file = 1 THEN 1.0 WHEN touched_broken_file = 0 THEN 0.0 END"},
}

// Account is a Chalk account. It is a benchmark.Evaluator.
type Account struct {
	// Server defaults to Chalk's own, and Environment to the account's primary one.
	Server, Environment    string
	ClientID, ClientSecret string
	// JudgeFunction, if set, is the version id of a deployed function that scores root_cause. Only then
	// do the stated and the true cause leave the machine.
	JudgeFunction string
}

var _ benchmark.Evaluator = Account{}

// FromEnv reads the variables that Chalk's own clients do.
func FromEnv(getenv func(string) string) Account {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	return Account{
		Server: get("CHALK_API_SERVER"), Environment: get("CHALK_ACTIVE_ENVIRONMENT"),
		ClientID: get("CHALK_CLIENT_ID"), ClientSecret: get("CHALK_CLIENT_SECRET"),
	}
}

// Evaluate runs one evaluation over the rows.
func (a Account) Evaluate(ctx context.Context, benchmarkID string, rows []*pb.BenchmarkRow) (result benchmark.Evaluation, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, evaluationTimeout, fmt.Errorf("no result came within %s", evaluationTimeout))
	defer cancel()
	s, err := a.signIn(ctx)
	if err != nil {
		return result, err
	}
	name := "patchlane_" + strings.ReplaceAll(benchmarkID, "-", "_")
	data, err := encodeDataset(rows, a.JudgeFunction != "")
	if err != nil {
		return result, err
	}
	dataset, revision, err := s.upload(ctx, name, data)
	if err != nil {
		return result, err
	}

	var scorers []object
	for _, scorer := range sqlScorers {
		scorers = append(scorers, object{"sqlExpression": object{"name": scorer.name, "expression": scorer.expression}})
	}
	if a.JudgeFunction != "" {
		scorers = append(scorers, object{"function": object{"functionVersionId": a.JudgeFunction}})
	}
	var answer struct{ Evaluation, EvaluationRun struct{ ID string } }
	metadata := object{"patchlane_benchmark": benchmarkID}
	err = s.call(ctx, evaluations, "CreateEvaluation", object{
		"name": fmt.Sprintf("%s_%d", name, time.Now().Unix()), "datasetId": dataset, "datasetRevisionId": revision,
		"taskSqlExpression": object{"expression": statedCause}, "scorers": scorers, "metadata": metadata,
	}, &answer)
	if result.ID = answer.Evaluation.ID; err != nil {
		return result, err
	}
	err = s.call(ctx, evaluations, "CreateEvaluationRun", object{"evaluationId": result.ID, "metadata": metadata}, &answer)
	if result.RunID = answer.EvaluationRun.ID; err != nil {
		return result, err
	}
	if revision, err = s.await(ctx, result.RunID); err != nil {
		return result, err
	}
	result.Scores, err = s.download(ctx, revision, len(rows))
	return result, err
}

// await returns the revision that holds a run's results.
func (s *session) await(ctx context.Context, runID string) (string, error) {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		var answer struct {
			EvaluationRun struct{ Status, ResultDatasetRevisionID, ErrorMessage string }
		}
		err := s.call(ctx, evaluations, "GetEvaluationRun", object{"evaluationRunId": runID}, &answer)
		if refused, ok := errors.AsType[*statusError](err); err != nil && (!ok || refused.status != http.StatusServiceUnavailable) {
			return "", err
		}
		switch run := answer.EvaluationRun; strings.TrimPrefix(run.Status, "EVALUATION_RUN_STATUS_") {
		case "SUCCEEDED":
			return run.ResultDatasetRevisionID, nil
		case "FAILED":
			return "", errors.New("the evaluation failed: " + run.ErrorMessage)
		case "CANCELED":
			return "", errors.New("the evaluation was cancelled in Chalk")
		}
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func (s *session) download(ctx context.Context, revision string, rows int) ([]map[string]benchmark.Reading, error) {
	var answer struct{ OutputUrls []string }
	if err := s.call(ctx, datasets, "GetDatasetRevisionDownloadLinks", object{"revisionId": revision}, &answer); err != nil {
		return nil, err
	}
	var records []record
	for _, link := range answer.OutputUrls {
		file, _, err := send(ctx, http.MethodGet, link, nil, nil)
		if err != nil {
			return nil, fmt.Errorf("downloading the results: %w", err)
		}
		more, err := decodeParquet(file, rows-len(records))
		if err != nil {
			return nil, fmt.Errorf("reading the results: %w", err)
		}
		records = append(records, more...)
	}
	return readings(records, rows)
}
