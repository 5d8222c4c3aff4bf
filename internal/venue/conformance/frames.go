package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
)

var notJSON = []string{"", "<html>502 Bad Gateway</html>", "{\"s\":\"\xff\"}", "{}{}", strings.Repeat("[", 1000)}

func (s suite) checkControl(t *testing.T, control Control) {
	for _, frame := range layouts(control.Frame) {
		p := s.protocol()
		if control.Subscribed != nil {
			p.Subscribe(requestID, control.Subscribed)
		}
		if got, want := fmt.Sprintf("%+v", p.Read([]byte(frame))), fmt.Sprintf("%+v", control.Want); got != want {
			t.Errorf("Read(%s)\n got %s\nwant %s", frame, got, want)
		}
		s.wantEvents(t, frame, "", control.Events)
	}
	for end := range len(strings.TrimSpace(control.Frame)) {
		if got := s.protocol().Read([]byte(control.Frame[:end])); got != nil {
			t.Errorf("Read(%s) = %+v, want nil for a frame cut short", control.Frame[:end], got)
		}
	}
}

func (s suite) unknownFramesYieldNothing(t *testing.T) {
	unknown := append([]string{`{}`, `[]`, `null`, `7`, `{"novel":[{"thing":1}]}`, `[{"novel":null}]`}, s.Ignored...)
	for _, frame := range unknown {
		s.wantEvents(t, frame, "", nil)
	}
	for _, frame := range notJSON {
		if got, err := s.decode(frame, ""); err == nil || len(got) > 0 {
			t.Errorf("Decode(%.40q) = %s, %v; want only an error", frame, describe(got), err)
		}
	}
	for frame, want := range map[string]bool{"": true, " \n": true, "Bad Gateway": true, "\xff{": false, "x\x01\x00": false, " \n{": false, "[1,": false} {
		if _, err := s.decode(frame, ""); err == nil || errors.Is(err, venue.ErrStray) != want {
			t.Errorf("Decode(%q) = %v, want an error for which being ErrStray is %v", frame, err, want)
		}
	}
	for _, frame := range slices.Concat(unknown, notJSON) {
		for _, notice := range s.protocol().Read([]byte(frame)) {
			if notice.Kind != venue.Alive {
				t.Errorf("Read(%.200q) gave %+v, want nothing that touches the connection", frame, notice)
			}
		}
	}
}

// eventsOutliveLaterFrames fills one list as a batch does, with bad frames between the good ones.
func (s suite) eventsOutliveLaterFrames(t *testing.T) {
	var list event.List
	var want []event.Event
	decoder := s.decoder()
	for _, data := range slices.Concat(s.Data, s.Data) {
		for _, frame := range []string{data.Frame, rewrite(data.Frame, escapeStrings)} {
			if err := decoder.Decode(&list, []byte(frame), data.URL); err != nil {
				t.Errorf("Decode(%s): %v", frame, err)
			}
			want = append(want, data.Want...)
			_ = decoder.Decode(&list, []byte(frame[:len(frame)/2]), data.URL) // an error, as checked elsewhere
		}
	}
	if !sameEvents(list.Events, want) {
		t.Errorf("after all the frames\n got %s\nwant %s", describe(list.Events), describe(want))
	}
}
