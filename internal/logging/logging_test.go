package logging

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinesAreJSONWithSubSecondTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		log := start(&out, nil)
		time.Sleep(1500 * time.Microsecond)
		log.Info().Str("feed", "a").Msg("connected")
		log.Close()
		want := `{"level":"info","feed":"a","time":"2000-01-01T00:00:00.001500Z","message":"connected"}` + "\n"
		if got := out.String(); got != want {
			t.Errorf("log = %q, want %q", got, want)
		}
	})
}

func TestProgressBarMakesWayForLinesAndGoesAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen bytes.Buffer
		log := start(&screen, &screen)
		show := func(read int64) {
			time.Sleep(time.Second)
			log.Progress()(read, 100)
			synctest.Wait()
		}
		show(10)
		show(25)
		log.Info().Msg("connected")
		show(50)
		log.Close()
		if got := screen.String(); !regexp.MustCompile(`25%.* \r\{.*connected"\}\n.*50%.* \r$`).MatchString(got) {
			t.Errorf("the terminal got %q, want a bar, a line in its place, the bar again, and a blank line", got)
		}
	})
}

type stuckWriter struct {
	release chan struct{}
	bytes.Buffer
}

func (w *stuckWriter) Write(p []byte) (int, error) {
	<-w.release
	return w.Buffer.Write(p)
}

func TestStuckOutputBlocksNobodyAndDropsAreReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &stuckWriter{release: make(chan struct{})}
		log := start(out, nil)
		log.Info().Msg("first")
		synctest.Wait()
		for range queueLines + 7 {
			log.Info().Msg("more")
		}
		began := time.Now()
		log.Close()
		if got := time.Since(began); got != closeWait {
			t.Errorf("Close took %v, want %v", got, closeWait)
		}

		close(out.release)
		synctest.Wait()
		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		var notice struct{ Lines int }
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &notice); err != nil {
			t.Fatal(err)
		}
		if notice.Lines != 7 || log.Dropped() != 7 || len(lines) != queueLines+2 {
			t.Errorf("%d lines written, %d dropped, %d reported; want %d, 7, 7", len(lines), log.Dropped(), notice.Lines, queueLines+2)
		}
	})
}

func TestReadableLogMakesVenueTextHarmless(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	const text = "bye\x1b[2J\u009b\n"
	var out bytes.Buffer
	log := start(readable(&out), nil)
	log.Warn().Str("reason", text).Strs("symbols", []string{text}).Err(errors.New(text)).Int("n", 3).Msg(text)
	log.Close()
	got := strings.TrimSuffix(out.String(), "\n")
	if strings.ContainsAny(got, "\x1b\u009b\n") || strings.Count(got, "bye") != 4 || !strings.Contains(got, "n=3") {
		t.Errorf("log = %q, want all five fields and no control character", got)
	}
}

func TestProcessOutlivesTheReaderOfItsLog(t *testing.T) {
	const child = "TICKD_TEST_BROKEN_STDERR"
	if os.Getenv(child) != "" {
		log := New(os.Stderr)
		log.Info().Msg("nobody reads this")
		log.Close()
		<-log.closed
		fmt.Println("dropped", log.Dropped())
		return
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stderr = append(os.Environ(), child+"=1"), writer
	if got, err := cmd.Output(); err != nil || !bytes.Contains(got, []byte("dropped 1")) {
		t.Errorf("child printed %q and ended with %v, want dropped 1 and success", got, err)
	}
}

type panickyWriter struct{ bytes.Buffer }

func (w *panickyWriter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("poison")) {
		panic("bad output")
	}
	return w.Buffer.Write(p)
}

func TestPanicInTheOutputCostsOneLine(t *testing.T) {
	var out panickyWriter
	log := start(&out, nil)
	log.Info().Msg("poison")
	log.Info().Msg("next")
	log.Close()
	if got := out.String(); log.Dropped() != 1 || !strings.Contains(got, "next") || !strings.Contains(got, "dropped") {
		t.Errorf("dropped %d and wrote %q, want 1 dropped, the next line and a notice", log.Dropped(), got)
	}
}
