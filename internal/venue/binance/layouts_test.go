package binance

import (
	"reflect"
	"testing"

	"github.com/tickd/tickd/internal/event"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/scan"
)

var laidOut = []string{
	`{"stream":"btcusdt@trade","data":{"e":"trade","E":1798200000124,"s":"BTCUSDT","t":7,"p":"70000.50","q":"0.012","T":1798200000123,"m":true,"M":true}}`,
	`{"stream":"btcusdt@bookTicker","data":{"u":105,"s":"BTCUSDT","b":"70000.5","B":"0.5","a":"70001","A":"1.25"}}`,
}

func TestUsualFramesNeedNoFullDecoder(t *testing.T) {
	for _, frame := range laidOut {
		var got event.List
		if err := scan.WithLayouts(nil, layouts...).Decode(&got, []byte(frame), ""); err != nil || len(got.Events) != 1 {
			t.Errorf("%s gave %d events and error %v, want 1 and none", frame, len(got.Events), err)
		}
	}
}

func FuzzLayoutsGiveWhatTheFullDecoderDoes(f *testing.F) {
	for _, frame := range laidOut {
		for cut := range frame {
			f.Add(frame[:cut] + frame[cut+1:])
		}
	}
	f.Fuzz(func(t *testing.T, frame string) {
		var got, want event.List
		gotErr, wantErr := newDecoder(venue.Options{}).Decode(&got, []byte(frame), ""), scan.NewDecoder(translate).Decode(&want, []byte(frame), "")
		if (gotErr == nil) != (wantErr == nil) || len(got.Events)+len(want.Events) > 0 && !reflect.DeepEqual(got.Events, want.Events) {
			t.Errorf("got %+v, %v; want %+v, %v", got.Events, gotErr, want.Events, wantErr)
		}
	})
}
