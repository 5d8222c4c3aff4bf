package scan

import (
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"
)

func (s *Scanner) spelled() (tokens []string) {
	for _, t := range s.tokens {
		tokens = append(tokens, fmt.Sprintf("%q:%v %q to %d", s.at(t.key), t.kind, s.at(t.text), t.end))
	}
	return tokens
}

var compactFrames = []string{
	`{"stream":"a@trade","data":{"e":"trade","t":12345678901234567890123456,"p":"70000.50","m":false,"M":true,"x":null}}`,
	`[{"b":[["1.5","0"],[]],"a":[],"o":{},"":-0.25,"币安":"é, and more than eight bytes"}]`,
	`0`, `""`, `[[[[1]]],2]`, `[8.17e4,-8E-06,0e+1]`,
}

func TestCompactFramesTakeTheShortCut(t *testing.T) {
	for _, frame := range compactFrames {
		if _, ok := indexCompact(nil, []byte(frame)); !ok {
			t.Errorf("%s was left to the full parser", frame)
		}
	}
}

func FuzzShortCutAgreesWithTheFullParser(f *testing.F) {
	for _, frame := range compactFrames {
		for cut := range len(frame) + 1 {
			f.Add([]byte(frame[:cut]))
		}
	}
	for _, frame := range []string{`[01]`, `[1.]`, `[-]`, `[1,]`, `{"a":1,}`, `{"a"}`, `[1}`, `{"a":1]`, `[]]`, `[truex]`, `[1e]`, `[1e+]`, `[e5]`, `[1.e5]`, `["12345678\"9"]`, "[\"1234\n5678\"]", `{a":1}`, `[.5]`} {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		tokens, ok := indexCompact(nil, frame)
		if !ok || !utf8.Valid(frame) {
			return
		}
		quick, full := Scanner{text: frame, tokens: tokens}, Scanner{}
		if err := full.indexAny(frame); err != nil || !slices.Equal(quick.spelled(), full.spelled()) {
			t.Errorf("%q\nshort cut: %q\nfull:      %q (%v)", frame, quick.spelled(), full.spelled(), err)
		}
	})
}
