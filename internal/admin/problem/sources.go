package problem

import "github.com/tickd/tickd/internal/admin"

var sourceMissing = Declare("source_missing", Warning)

// checkSources is for a consolidated feed. A source that is merely down has problems of its own.
func (s *Survey) checkSources(feed *admin.Feed) {
	var missing []string
	for _, source := range feed.Sources {
		if source.Offered == 0 {
			missing = append(missing, source.Name)
		}
	}
	if len(missing) > 0 {
		s.Add(New(sourceMissing, FeedSubject(feed.Name), "it gets no quotes of any of its symbols from the source %s", andOthers(missing[0], len(missing))).
			after(recoveryWait))
	}
}
