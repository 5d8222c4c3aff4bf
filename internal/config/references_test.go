package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tickd/tickd/internal/recording"
)

func expectRefusal(t *testing.T, content, want string) {
	t.Helper()
	if got := refusal(t, content); !strings.Contains(got, want) || strings.Contains(got, "\n") {
		t.Errorf("for %q\ngot  %s\nwant one line with %s", content, got, want)
	}
}

func TestLookAlikeOfAReferenceIsRefused(t *testing.T) {
	t.Setenv("tickdlower", "x")
	for content, name := range map[string]string{
		"[[token]]\nname = 'a'\nsecret = '$RESEARCH_TOKEN'":    "RESEARCH_TOKEN",
		"[admin]\ntoken = ' $ADMIN '":                          "ADMIN",
		"[jwt]\nsecret = '$(JWT_SECRET)'":                      "JWT_SECRET",
		"[jwt]\nsecret = 's'\naudience = '%AUDIENCE%'":         "AUDIENCE",
		"[cluster]\nnats = 'nats://n.test'\ntoken = '$TOKEN2'": "TOKEN2",
		coins + "key = '$research_token'":                      "research_token",
		coins + "key = '$apiKey'":                              "apiKey",
		coins + "key = '%key%'":                                "key",
		coins + "key = '{{KEY}}'":                              "KEY",
		coins + "key = '{{ .Values.key }}'":                    "key",
		coins + `key = '{{ env "KEY" }}'`:                      "KEY",
		coins + "key = '{KEY}'":                                "KEY",
		coins + "key = '{$KEY}'":                               "KEY",
		coins + "key = '$Env:KEY'":                             "KEY",
		coins + "key = 'env:KEY'":                              "KEY",
		coins + "key = 'file:/run/key'":                        "file:/run/key",
		coins + "key = '{file:key}'":                           "file:key",
		coins + "url = 'wss://a.test/?token=$TOKEN'":           "TOKEN",
		coins + "url = 'wss://a.test/{{ KEY }}'":               "KEY",
		"[cluster]\nnats = 'nats://tickd:$PW@n.test'":          "PW",
		coins + "key = '$tickdlower'":                          "tickdlower",
		coins + "record = '$DATA/captures'":                    "DATA",
		coins + "record = '/data/$FEED_NAME'":                  "FEED_NAME",
		coins + "url = ['wss://a.test/?token=$API_KEY&v=1']":   "API_KEY",
	} {
		expectRefusal(t, content, "did you mean ${"+name+"}? For those very characters, write ")
	}
	expectRefusal(t, coins+"url = 'wss://$TICKDHOST/ws'", "does not name one host")
}

func TestLookAlikeCanBeWrittenOnPurposeAsItsErrorSays(t *testing.T) {
	for _, meant := range []string{"$KEY", "$(KEY)", "%KEY%", "{{KEY}}", `{{ env "KEY" }}`, "{$KEY}", "env:KEY", "file:/run/key", "{file:key}"} {
		_, advice, _ := strings.Cut(refusal(t, coins+"key = '"+meant+"'"), "characters, write ")
		equal(t, "key = "+advice, mustParse(t, coins+"key = "+advice).Feeds[0].Key, meant)
	}
}

func TestOtherTextsWithADollarMeanThemselves(t *testing.T) {
	for written, want := range map[string]string{
		"$ecret": "$ecret", "$$NAME": "$$NAME", "pa$WORD": "pa$WORD", "$A!B": "$A!B", "$2b$12$AB/$CD_E": "$2b$12$AB/$CD_E", "$": "$",
		"$${$}": "${$}", "$${file:x}": "${file:x}", "$up3r_s3cret": "$up3r_s3cret", "{a}": "{a}",
	} {
		equal(t, "key "+written, mustParse(t, coins+"key = '"+written+"'").Feeds[0].Key, want)
	}
	const url = "wss://s.test/?symbol=$SPX&$filter=1"
	f := mustParse(t, strings.Replace(shares, "IBM", "$SPX", 1)+"key = 'k'\nurl = '"+url+"'").Feeds[0]
	equal(t, "symbol and url", []string{f.Symbols[0], f.URLs[0]}, []string{"$SPX", url})
	mustParse(t, coins+"enabled = false\nkey = '$NAME'\nsecret = '${file:absent}'")
}

func home(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	t.Setenv("HOME", folder)
	t.Setenv("USERPROFILE", folder)
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return folder
}

func TestValueIsReadFromAFile(t *testing.T) {
	folder := home(t, map[string]string{
		"plain": "k\n", "notepad": "\ufeffk\r\n", "utf16": "\xff\xfek\x00\r\x00\n\x00", "dollars": "${A}$B",
		"empty": "\n", "binary": "hunter2\xff", "large": strings.Repeat("hunter2", maxValueFile),
	})
	for written, want := range map[string]string{
		"${file:plain}": "k", "<${file:notepad}>": "<k>", "${file:~/utf16}": "k", "${file:${HOME}/plain}": "k", "${file:dollars}": "${A}$B",
	} {
		c, err := parse(filepath.Join(folder, "c.toml"), []byte(coins+"key = '"+written+"'"), inventedVenues)
		must(t, err)
		equal(t, written, c.Feeds[0].Key, want)
	}
	for path, want := range map[string]string{
		"~/absent": `key needs the file "~/absent": `, "~/empty": "it is empty", "~/binary": "not text", "~/large": "larger than 64 KiB",
		"~": "not a regular file", "${TICKD_TEST_UNSET}/k": "TICKD_TEST_UNSET, which is not set", "": "write ${NAME} or ${file:PATH}",
	} {
		expectRefusal(t, coins+"key = '${file:"+path+"}'", want)
	}
	expectRefusal(t, coins+"lines = '${file:~/dollars}'", `lines is "${file:~/dollars}"`)
}

func TestTildeIsTheHomeFolderInEveryPath(t *testing.T) {
	folder := home(t, map[string]string{"x": "x"})
	here, err := os.Getwd()
	must(t, err)
	for written, want := range map[string]string{
		"~/captures": filepath.Join(folder, "captures"), "~": folder, "./~": filepath.Join(here, "~"), "~old": filepath.Join(here, "~old"),
	} {
		equal(t, written, mustParse(t, coins+"record = '"+written+"'").Feeds[0].Record.Folder, filepath.Join(want, "c"))
	}
	c := mustParse(t, "[cluster]\nnats = 'nats://n.test'\ncredentials = '~/x'\ntls_ca = '~/x'\n"+coins+"replay = '~/x'")
	x := filepath.Join(folder, "x")
	equal(t, "paths", []string{c.Cluster.Credentials, c.Cluster.TLSCA, c.Feeds[0].Replay}, []string{x, x, x})
	// These are found, and only then refused for what they hold.
	expectRefusal(t, "[admin]\ntls_cert = '~/x'\ntls_key = '~/x'", "a certificate chain and its key")
	expectRefusal(t, "[jwt]\npublic_key = '~/x'", "openssl pkey -pubout")
}

func TestDurationsMayBeInDays(t *testing.T) {
	for written, want := range map[string]time.Duration{"2d": 48 * time.Hour, "1.5 D": 36 * time.Hour, "1d2h30m": 26*time.Hour + 30*time.Minute} {
		equal(t, written, mustParse(t, coins+"max_age = '"+written+"'").Feeds[0].Limits.MaxAge, want)
	}
	equal(t, "a rate's span", mustParse(t, coins+"budget.rest = '500/d'").Feeds[0].Limits.REST.Per, 24*time.Hour)
	for _, written := range []string{"366d", "213504d", "1d1d", "-1d", "d", "1d5"} {
		expectRefusal(t, coins+"max_age = '"+written+"'", "max_age is")
	}
}

func TestRecordKeepIsASizeOrAnAge(t *testing.T) {
	for written, want := range map[string]recording.Keep{
		"30d": {Age: 720 * time.Hour}, "730d": {Age: 17520 * time.Hour}, "12h": {Age: 12 * time.Hour}, "1GiB": {Bytes: 1 << 30}, "30m": {Bytes: 30e6},
	} {
		equal(t, written, mustParse(t, coins+"record = 'x'\nrecord_keep = '"+written+"'").Feeds[0].Record.Keep, want)
	}
	for _, written := range []string{"30s", "0d", "a month"} {
		expectRefusal(t, coins+"record = 'x'\nrecord_keep = '"+written+"'", `or an age from "1h"`)
	}
}
