package broadcast

const (
	DefaultInterval  = defaultInterval
	DefaultDepth     = defaultDepth
	BackedUp         = backedUp
	MaxSuggestions   = maxSuggestions
	MaxDepth         = maxDepth
	MaxInterval      = maxInterval
	MaxNameLength    = maxNameLength
	MaxAbsent        = maxAbsent
	MaxHeldPings     = maxHeldPings
	SharedHistory    = sharedHistory
	MaxSubscriptions = maxSubscriptions
)

// Holdings counts the hub's feeds, streams, folded names, listed streams, patterns and wanted feeds.
func (h *Hub) Holdings() [6]int {
	return [...]int{len(h.feeds), len(h.streams.exact), len(h.streams.folded), len(h.streams.listed), len(h.patterns), len(h.wanted)}
}

// HistoryBytes is what all feeds keep for resume.
func (h *Hub) HistoryBytes() int { return h.historyBytes }
