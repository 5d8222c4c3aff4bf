// Package metrics shows a running daemon to Prometheus and pprof. It reads the totals that the
// daemon's parts already keep, when it is scraped, so market data pays nothing for it.
//
// A metric's name, type and labels never change. docs/operating.md lists them.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/admin/problem"
	"github.com/tickd/tickd/internal/histogram"
	"github.com/tickd/tickd/internal/history"
	"github.com/tickd/tickd/market"
	"github.com/tickd/tickd/subscriber"
)

// maxScrapes is how many scrapes are served at once. Any more get 503.
const maxScrapes = 8

// Sources are what a scrape reads. They are called concurrently.
type Sources struct {
	Daemon admin.Daemon
	// Census counts the streams by feed and state.
	Census   func() map[string]map[market.State]int
	Delivery func() subscriber.Stats
	Problems func() []problem.Problem
	// Store gives nil if there is none.
	Store   func() *history.Stats
	Version string
	// DroppedLogLines is nil for a log that drops nothing.
	DroppedLogLines func() uint64
}

// Handler serves the metrics.
func Handler(sources Sources) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collector(sources),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

type collector Sources

// Describe promises nothing, since the series come and go with the feeds.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	s.daemon(Sources(c))
	feeds, node := c.Daemon.Feeds(), c.Daemon.Cluster()
	s.feeds(feeds)
	s.streams(feedNames(feeds, node), c.Census())
	s.cluster(node)
	s.store(c.Store)
	s.problems(c.Problems())
	s.subscribers(c.Daemon.Subscribers(), c.Delivery())
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tickd_"+name, help, labels, nil)
}

// A scrape takes the samples of one request.
type scrape chan<- prometheus.Metric

func (s scrape) counter(metric *prometheus.Desc, total uint64, labels ...string) {
	s <- prometheus.MustNewConstMetric(metric, prometheus.CounterValue, float64(total), labels...)
}

func (s scrape) gauge(metric *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, labels...)
}

func (s scrape) histogram(metric *prometheus.Desc, totals histogram.Totals, labels ...string) {
	s <- prometheus.MustNewConstHistogram(metric, totals.Count, totals.Sum, totals.AtMost, labels...)
}

func (s scrape) flag(metric *prometheus.Desc, set bool, labels ...string) {
	var value float64
	if set {
		value = 1
	}
	s.gauge(metric, value, labels...)
}
