package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsTheShareReadAndLeavesItsLineEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		p := NewProgress(&screen)
		for _, read := range []int64{100, 2000} {
			time.Sleep(time.Second)
			p.Set(read, 4000)
		}
		p.Clear()
		if got := screen.String(); !strings.Contains(got, "50%") || !strings.HasSuffix(got, " \r") {
			t.Errorf("the terminal got %q, want 50%% and then a blank line", got)
		}
	})
}
