package problem

import (
	"time"

	"github.com/tickd/tickd/internal/admin"
)

var recordingHole = Declare("recording_hole", Warning)

// checkRecording keeps in lastHole when the recording was last seen to have one.
func checkRecording(s *Survey, feed *admin.Feed, lastHole *time.Time) {
	r, subject := feed.Recording, "recorders/"+feed.Name
	if r == nil {
		return
	}
	if *lastHole = latest(*lastHole, r.LastErrorAt); r.Failing {
		*lastHole = s.Now
		s.Add(New(recordingHole, subject, "frames are not being recorded%s", because(r.LastError)).since(r.LastErrorAt))
	} else if s.Now.Sub(*lastHole) < lossShownFor {
		s.Add(New(recordingHole, subject, "the recording has resumed after a hole%s", because(r.LastError)).since(r.LastErrorAt))
	}
}
