package daemon

import "github.com/tickd/tickd/internal/config"

const (
	// noLimit stands for a limit on open files where the system has none.
	noLimit = 1 << 30
	// descriptorsPerLine covers a feed's connection, its successor, a snapshot and a recording.
	descriptorsPerLine = 4
	descriptorsOfStore = 100
	maxSpare           = 1024
)

// shares divide the process's descriptors, so that neither listener can starve the other, the
// feeds, or a reload.
type shares struct {
	subscribers int
	// public counts subscribers, handshakes and plain HTTP.
	public int
	admin  int
	// refusals is for each listener.
	refusals int
}

func divide(descriptors int, settings *config.Config) shares {
	// Half of the reserve is for the two last shares; the rest is for files and feeds.
	reserve := min(max(descriptors/8, 48), 1024)
	public := descriptors - reserve
	for i := range settings.Feeds {
		public -= descriptorsPerLine * settings.Feeds[i].Lines
	}
	if settings.Store.Path != "" {
		public -= descriptorsOfStore
	}
	public = max(public, 4)
	spare := min(max(public/8, 2), maxSpare)
	subscribers := min(settings.Server.MaxSubscribers, public-spare)
	return shares{subscribers: subscribers, public: subscribers + spare, admin: reserve / 4, refusals: reserve / 8}
}
