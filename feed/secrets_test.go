package feed

import (
	"testing"
)

func TestOptionsInAURLAreNotTakenForSecrets(t *testing.T) {
	s := secretsOf(Options{URLs: []string{"wss://venue.example/?top=true&depth=1000&token=12345678"}})
	if got, want := s.hide(`{"ok":true,"id":1000,"key":"12345678"}`), `{"ok":true,"id":1000,"key":"[hidden]"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
