package recording

import (
	"reflect"
	"testing"
)

const usualLine = `{"time":"2026-01-05T14:30:00.125Z","conn":7,"data":"{\"p\":\"70000.50000000\",\"a\\\\b\":[\"é\"]}"}`

func TestUsualLineIsReadInOnePass(t *testing.T) {
	l, ok := new(usualReader).read([]byte(usualLine))
	if want := `{"p":"70000.50000000","a\\b":["é"]}`; !ok || l.Conn != 7 || string(l.Data) != want {
		t.Errorf("got %q on %d, %t; want %q on 7", l.Data, l.Conn, ok, want)
	}
}

func FuzzUsualLinesAreReadAsAnyOthers(f *testing.F) {
	const start = `{"time":"2026-01-05T14:30:00Z"`
	f.Add([]byte(usualLine), true)
	for _, rest := range []string{
		`,"data":""}`, `,"data":"}`, `,"data":"12345678\"}`, `,"data":"a\n12345678"}`, `,"data":"a","url":"b"}`, "," + `"data":"1234567` + "\t" + `12345678"}`,
		`,"conn":07,"data":"a"}`, `,"conn":4294967296,"data":"a"}`, `,"conn":,"data":"a"}`, `,"conn":1`,
	} {
		f.Add([]byte(start+rest), false)
	}
	f.Fuzz(func(t *testing.T, text []byte, own bool) {
		if got, ok := new(usualReader).read(text); ok {
			if want, err := parseLine(text, &file{own: own}); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s gave %+v, want %+v, %v", text, got, want, err)
			}
		}
	})
}
