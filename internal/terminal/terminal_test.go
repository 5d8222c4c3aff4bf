package terminal

import "testing"

func TestHarmlessSpellsOutControlsAndKeepsLetters(t *testing.T) {
	for text, want := range map[string]string{
		`币安人生-USDT "é" \ '`:   `币安人生-USDT "é" \ '`,
		"a\x1b[2Jb":           `a\x1b[2Jb`,
		"one\r\ntwo\tthree":   `one\r\ntwo\tthree`,
		"\u009b31m \u202eabc": `\u009b31m \u202eabc`,
		"bare \x9b byte":      "bare \ufffd byte",
	} {
		if got := Harmless(text); got != want {
			t.Errorf("Harmless(%q) = %q, want %q", text, got, want)
		}
	}
}
