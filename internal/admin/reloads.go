package admin

import "sync"

// Reloads keeps the outcome of the attempts to apply the config file. Its zero value is ready for use.
type Reloads struct {
	mu    sync.Mutex
	state ReloadState
}

// ReloadState is how the running daemon stands to its config file.
type ReloadState struct {
	Successes, Failures uint64
	// Err is why the latest attempt failed, if it did.
	Err error
	// NeedsRestart names the keys that the latest good attempt could not put in force.
	NeedsRestart []string
}

// Note records an attempt, and the keys that it could not put in force.
func (r *Reloads) Note(needsRestart []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state.Err = err; err != nil {
		r.state.Failures++
		return
	}
	r.state.NeedsRestart = needsRestart
	r.state.Successes++
}

// State returns what has been noted.
func (r *Reloads) State() ReloadState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state
}
