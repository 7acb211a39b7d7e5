// Package telemetry gives a node's metrics and traces.
package telemetry

import (
	"context"
	"net/http"
	"path"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/otelconnect"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	pb "github.com/patchlane/patchlane/gen/go/patchlane/v1"
	"github.com/patchlane/patchlane/server/internal/incident"
	"github.com/patchlane/patchlane/server/internal/store"
)

// Telemetry is a node's metrics and traces.
type Telemetry struct {
	Metrics   http.Handler
	Tracer    trace.Tracer
	Observers []connect.ServerInterceptor
	// Flush sends the last spans.
	Flush func(context.Context) error
}

// New sends traces only if tracesURL is set.
func New(ctx context.Context, tracesURL string, s *store.Store) (*Telemetry, error) {
	calls := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "patchlane_call_seconds", Help: "How long calls took, by method and code.",
	}, []string{"method", "code"})
	stages := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "patchlane_stage_seconds", Help: "How long incidents stayed in each state.", Buckets: prometheus.ExponentialBuckets(0.1, 3, 12),
	}, []string{"state"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(calls, stages, incidentCounts{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.OnChange(func(_ context.Context, _ *store.Tx, c *incident.Change) error {
		if all := c.Incident.GetStages(); c.Incident.GetState() != c.From && len(all) > 1 {
			left := all[len(all)-2]
			stages.WithLabelValues(incident.StateName(left.GetState())).Observe(c.Now.AsTime().Sub(left.GetStartTime().AsTime()).Seconds())
		}
		return nil
	})
	t := &Telemetry{
		Metrics:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		Tracer:    noop.Tracer{},
		Observers: []connect.ServerInterceptor{timeCalls(calls)},
		Flush:     func(context.Context) error { return nil },
	}
	if tracesURL == "" {
		return t, nil
	}

	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(tracesURL))
	if err != nil {
		return nil, err
	}
	traces := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter),
		sdktrace.WithResource(resource.NewSchemaless(attribute.String("service.name", "patchlane"))))
	traceCalls, err := otelconnect.NewServerInterceptor(
		otelconnect.WithTracerProvider(traces), otelconnect.WithPropagator(propagation.TraceContext{}), otelconnect.WithoutMetrics())
	t.Tracer, t.Flush, t.Observers = traces.Tracer("patchlane"), traces.Shutdown, append(t.Observers, traceCalls)
	return t, err
}

func timeCalls(calls *prometheus.HistogramVec) connect.ServerInterceptor {
	return func(next connect.ServerFunc) connect.ServerFunc {
		return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
			start, code := time.Now(), "ok"
			err := next(ctx, spec, stream)
			if err != nil {
				code = connect.CodeOf(err).String()
			}
			calls.WithLabelValues(path.Base(spec.Procedure), code).Observe(time.Since(start).Seconds())
			return err
		}
	}
}

// incidentCounts reads the database at each scrape, so that every node gives the same numbers.
type incidentCounts struct{ store *store.Store }

func (incidentCounts) description() *prometheus.Desc {
	return prometheus.NewDesc("patchlane_incidents", "How many incidents are in each state.", []string{"state"}, nil)
}

func (c incidentCounts) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- c.description()
}

func (c incidentCounts) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counts, err := c.store.Counts(ctx, store.Filter{})
	if err != nil {
		return
	}
	for state := incident.Queued; pb.IncidentState_name[int32(state)] != ""; state++ {
		metrics <- prometheus.MustNewConstMetric(c.description(), prometheus.GaugeValue, float64(counts[state]), incident.StateName(state))
	}
}
