package daemon

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/internal/recording"
	"github.com/tickd/tickd/pipeline"
	"github.com/tickd/tickd/supervise"
)

// recorders keeps a child for each feed that is recorded. They are apart from the feeds, so that
// they outlast the pipeline at shutdown, and so that starting one redials nothing.
type recorders struct {
	supervisor *supervise.Supervisor
	pipeline   *pipeline.Pipeline
	log        zerolog.Logger

	mu      sync.Mutex
	running map[string]runningRecorder
}

type runningRecorder struct {
	settings config.Record
	*recording.Recorder
}

func newRecorders(p *pipeline.Pipeline, log zerolog.Logger) *recorders {
	return &recorders{
		supervisor: supervise.New(supervise.Options{Strategy: supervise.OneForOne, MaxRestarts: 10, Window: time.Minute}),
		pipeline:   p, log: log, running: map[string]runningRecorder{},
	}
}

// start gives each feed the recorder that it asks for.
func (r *recorders) start(feeds []config.Feed) (err error) {
	for _, feed := range feeds {
		old := r.all()[feed.Name]
		if feed.Record == old.settings || feed.Record.Folder == "" {
			continue
		}
		if old.Recorder != nil {
			err = errors.Join(err, r.stop(feed.Name))
		}
		recorder := recording.NewRecorder(feed.Record.Folder, feed.Record.Keep, r.log.With().Str("feed", feed.Name).Logger())
		r.pipeline.Open(feed.Name).RecordTo(recorder)
		err = errors.Join(err, r.supervisor.Add(supervise.Child{Name: feed.Name, Service: recorder}))
		r.mu.Lock()
		r.running[feed.Name] = runningRecorder{feed.Record, recorder}
		r.mu.Unlock()
	}
	return err
}

// stopOthers ends the recorders that no feed asks for.
func (r *recorders) stopOthers(feeds []config.Feed) (err error) {
	others := r.all()
	for _, feed := range feeds {
		if feed.Record.Folder != "" {
			delete(others, feed.Name)
		}
	}
	for name := range others {
		err = errors.Join(err, r.stop(name))
	}
	return err
}

func (r *recorders) stop(name string) error {
	r.pipeline.Open(name).RecordTo(nil)
	r.mu.Lock()
	delete(r.running, name)
	r.mu.Unlock()
	return r.supervisor.Remove(name)
}

func (r *recorders) all() map[string]runningRecorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.running)
}
