package problem

import "github.com/tickd/tickd/internal/admin"

var (
	listMissing      = Declare("list_missing", Critical)
	listFailed       = Declare("list_failed", Warning)
	patternUnmatched = Declare("pattern_unmatched", Warning)
	onDemandFull     = Declare("on_demand_full", Warning)
)

// checkList is for a feed that this node runs.
func (s *Survey) checkList(feed *admin.Feed) {
	list, subject := feed.List, FeedSubject(feed.Name)
	switch {
	case list == nil:
		return
	case list.Error == "":
	case list.Needed && list.Instruments == 0:
		s.Add(New(listMissing, subject, "it has no list of instruments, so only symbols that are written out are served%s", because(list.Error)).
			since(list.FailingSince).retriedAt(list.NextAttempt))
	default:
		s.Add(New(listFailed, subject, "its list of instruments cannot be brought up to date, and no symbol is removed%s", because(list.Error)).
			since(list.FailingSince).retriedAt(list.NextAttempt))
	}
	if len(list.Unmatched) > 0 {
		s.Add(New(patternUnmatched, subject, "no trading instrument matches %s; see tickd instruments %s", andOthers(list.Unmatched[0], len(list.Unmatched)), feed.Name))
	}
	if list.Full {
		s.Add(New(onDemandFull, subject, "subscribers hold all %d symbols of max_on_demand, so another would be rejected", list.OnDemand))
	}
}
