package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit/daemontest"
	"github.com/tickd/tickd/subscriber"
)

// Every secret has hunter2 in it, so that a leak is easy to look for.
const (
	adminSecret = "hunter2-admin"
	jwtSecret   = "hunter2-with-which-jwts-are-signed"

	twoPairs   = "[[feed]]\nname = 'sim'\nvenue = 'sim'\nsymbols = ['BTC-USD', 'ETH-USD']\nchannels = ['trades']\n"
	adminTable = "[admin]\ntoken = '" + adminSecret + "'\n"
	jwtTable   = "[jwt]\nsecret = '" + jwtSecret + "'\n"
)

func tokenTable(name, pattern string) string {
	return fmt.Sprintf("[[token]]\nname = %q\nsecret = 'hunter2-%s'\nstreams = [%q]\n", name, name, pattern)
}

func signJWT(t *testing.T, secret string, life time.Duration, pattern string) string {
	t.Helper()
	claims := jwt.MapClaims{"sub": "visitor", "exp": time.Now().Add(life).Unix(), "streams": []string{pattern}}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask makes a request, with headers as name and value in turn. On a WebSocket route it upgrades,
// and the body is the first message.
func ask(t *testing.T, method, url string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequest(method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	var reply *http.Response
	var socket *websocket.Conn
	if method == "GET" && strings.HasSuffix(request.URL.Path, "/v1/stream") {
		socket, reply, err = new(websocket.Dialer).Dial("ws"+strings.TrimPrefix(url, "http"), request.Header)
	} else {
		reply, err = (&http.Client{Timeout: daemontest.Patience}).Do(request)
	}
	if reply == nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	if socket != nil {
		defer socket.Close()
		_ = socket.SetReadDeadline(time.Now().Add(daemontest.Patience))
		_, body, _ = socket.ReadMessage()
	}
	if strings.Contains(string(body), "hunter2") {
		t.Errorf("%s %s gave a secret away: %s", method, url, body)
	}
	return answer{reply.StatusCode, reply.Header, string(body)}
}

// routesIn finds the paths that a package's source names, so that a new route is tested unasked.
func routesIn(t *testing.T, folder string, known ...string) (paths []string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") }) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`"(?:[A-Z]+ )?(/[\w/.-]*)[{"]`).FindAllSubmatch(source, -1) {
			paths = append(paths, string(match[1]))
		}
	}
	for _, path := range known {
		if !slices.Contains(paths, path) {
			t.Fatalf("found the routes %v in %s, want %s among them", paths, folder, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func publicRoutes(t *testing.T) []string {
	return slices.DeleteFunc(routesIn(t, "../../subscriber", "/v1/stream", "/v1/snapshot"), func(path string) bool { return path == "/" })
}

func adminRoutes(t *testing.T) []string {
	paths := slices.Concat(
		routesIn(t, "../../internal/admin", "/", "/v1/reload"), routesIn(t, "../../internal/daemon", "/metrics"),
		routesIn(t, "../../internal/admin/metrics", "/debug/pprof/"), routesIn(t, "../../internal/admin/dashboard", "/assets/tickd.js"),
		[]string{"/assets/main.js", "/debug/pprof/heap", "/debug/pprof/cmdline", "/healthz/%2e%2e/v1/tree", "/no-such-route"},
	)
	for _, action := range admin.Actions() {
		paths = append(paths, "/v1/tree/"+string(action))
	}
	for _, path := range publicRoutes(t) {
		paths = append(paths, "/market"+path)
	}
	return paths
}

func TestEveryRouteRefusesAMissingWrongExpiredOrUnderprivilegedToken(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, adminTable+jwtTable+tokenTable("all", "*:*:*")+tokenTable("eth", "*:*:eth/usd")+
		tokenTable("screen", "*:*:*")+"latest_only = true\n"+twoPairs+"candles = ['1m']\n")
	const btc, candles = "sim:trades:BTC-USD", "sim:candles-1m:BTC-USD"
	d.Dial("token=hunter2-all&streams=" + candles).Until("candle")
	try := func(method, url, token string, check func(answer) bool, want string) {
		t.Helper()
		if strings.HasSuffix(url, "/v1/history") {
			url += "?stream=" + candles
		} else {
			url += "?streams=" + btc
		}
		for _, got := range []answer{ask(t, method, url+"&token="+token), ask(t, method, url, "Authorization", "Bearer "+token)} {
			if !check(got) {
				t.Errorf("%s %s with %q = %d %.200s, want %s", method, url, token, got.status, got.body, want)
			}
		}
	}
	unauthorized := func(a answer) bool { return a.status == 401 && a.header.Get("WWW-Authenticate") != "" }
	showsBTC := func(a answer) bool {
		return strings.Contains(a.body, btc) || strings.Contains(a.body, candles) || strings.Contains(a.body, `"symbol":"BTC-USD"`)
	}
	served := func(a answer) bool {
		return a.status < 300 && showsBTC(a) && !strings.Contains(a.body, "forbidden")
	}
	bad := []string{"", "hunter2-wrong", signJWT(t, "other", time.Hour, "*:*:*"), signJWT(t, jwtSecret, -time.Second, "*:*:*")}
	broad := []string{"hunter2-all", signJWT(t, jwtSecret, time.Hour, "*:*:*")}

	for _, path := range publicRoutes(t) {
		url := "http://" + d.Public + path
		for _, token := range append(bad, adminSecret) {
			try("GET", url, token, unauthorized, "401")
		}
		for _, token := range broad {
			try("GET", url, token, served, "the stream")
		}
		for _, token := range []string{"hunter2-eth", signJWT(t, jwtSecret, time.Hour, "*:*:ETH-USD")} {
			try("GET", url, token, func(a answer) bool {
				refused := strings.Contains(a.body, `"forbidden"`) && !strings.Contains(a.body, `"seq"`)
				return refused || a.status == 200 && !showsBTC(a)
			}, "forbidden, or a list without the stream")
		}
		equal(t, "a preflight's status", ask(t, "OPTIONS", url).status, 204)
		try("GET", "http://"+d.Admin+"/market"+path, adminSecret, served, "the stream")
	}
	try("GET", "http://"+d.Public+"/v1/stream", "hunter2-screen", func(a answer) bool {
		return strings.Contains(a.body, `"forbidden"`) && !strings.Contains(a.body, `"seq"`)
	}, "mode all forbidden")
	for _, path := range adminRoutes(t) {
		if path == "/healthz" || path == "/readyz" {
			equal(t, path, ask(t, "GET", "http://"+d.Admin+path).status, 200)
			continue
		}
		for _, token := range slices.Concat(bad, broad) {
			try("GET", "http://"+d.Admin+path, token, unauthorized, "401")
			try("POST", "http://"+d.Admin+path, token, unauthorized, "401")
		}
	}
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+adminSecret))
	equal(t, "the status with Basic", ask(t, "GET", "http://"+d.Admin+"/v1/tree", "Authorization", basic).status, 200)
	equal(t, "a token is in the log", regexp.MustCompile(`hunter2|eyJ`).MatchString(d.Log()), false)
}

func TestPageOnAnotherOriginCannotUseTheAdminRoutes(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, twoPairs)
	for _, path := range adminRoutes(t) {
		for _, headers := range [][]string{
			{"Origin", "http://other.test"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"},
			{"Host", "rebound.test"}, {"Host", "rebound.test", "Origin", "http://rebound.test"},
		} {
			for _, method := range []string{"GET", "POST"} {
				equal(t, fmt.Sprint(method, path, headers), ask(t, method, "http://"+d.Admin+path, headers...).status, 403)
			}
		}
	}
	own := ask(t, "GET", "http://"+d.Admin+"/market/v1/stream?streams=*:*:*", "Host", "localhost:1", "Origin", "http://localhost:1")
	equal(t, "the status for the listener's own page", own.status, 101)
}

func TestPageThatRebindsItsNameCannotReadThePublicListener(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, twoPairs)
	const host = "Rebound.test:8080"
	// A browser names no Origin when it fetches from its own, and always does for a WebSocket.
	asPage := func(host string) (answers []answer) {
		for _, path := range publicRoutes(t) {
			url := "http://" + d.Public + path + "?streams=*:*:*&token=hunter2-a"
			answers = append(answers, ask(t, "GET", url, "Host", host, "Origin", "http://"+host))
			if path != "/v1/stream" {
				answers = append(answers, ask(t, "GET", url, "Host", host), ask(t, "GET", url, "Host", host, "X-Forwarded-Host", "localhost"))
			}
		}
		return answers
	}
	for _, got := range asPage(host) {
		if got.status != 403 || !strings.Contains(got.body, "allowed_hosts") {
			t.Errorf("got %d %.100s, want 403 and the key that would allow it", got.status, got.body)
		}
	}
	equal(t, "the status of a program's WebSocket", ask(t, "GET", "http://"+d.Public+"/v1/stream?streams=*:*:*", "Host", host).status, 101)

	for _, c := range [][2]string{
		{"", "localhost:1"}, {"", "ticks.localhost"}, {"", "[::1]:1"}, {"", "192.0.2.1"},
		{"[server]\nallowed_hosts = ['rebound.TEST']\n", host}, {"[server]\nallowed_origins = ['https://rebound.test']\n", host},
		{"[server]\nanonymous = true\n", host}, {tokenTable("a", "*:*:*"), host},
	} {
		d.Save(c[0] + twoPairs)
		d.Call("POST /v1/reload", nil)
		for _, got := range asPage(c[1]) {
			equal(t, fmt.Sprintf("%s is refused under %q", c[1], c[0]), got.status == 403 || got.status == 401, false)
		}
	}
}

func expectRevoked(t *testing.T, who string, s *daemontest.Subscriber) {
	t.Helper()
	var err error
	for deadline := time.Now().Add(daemontest.Patience); err == nil && time.Now().Before(deadline); {
		_, err = s.Read()
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); !ok || closed.Code != 4001 {
		t.Errorf("%s ended with %v, want 4001", who, err)
	}
}

func TestSavingTheFileRevokesNarrowsAndWidens(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, twoPairs)
	anonymous := d.Dial("")
	d.Save(jwtTable + tokenTable("kept", "*:*:BTC-USD") + "max_connections = 1\n" + tokenTable("gone", "*:*:*") + twoPairs)
	expectRevoked(t, "the anonymous subscriber", anonymous)

	join := func(token string) *daemontest.Subscriber {
		s := d.Dial("streams=*:*:*&token=" + token)
		s.Expect("subscribed")
		return s
	}
	kept, gone, visitor := join("hunter2-kept"), join("hunter2-gone"), join(signJWT(t, jwtSecret, time.Hour, "*:*:*"))
	equal(t, "the status past max_connections", ask(t, "GET", "http://"+d.Public+"/v1/stream?token=hunter2-kept").status, 503)
	var list []subscriber.Info
	d.Call("GET /v1/subscribers", &list)
	var names string
	for _, info := range list {
		names += info.Token + " "
	}
	equal(t, "the subscribers' tokens", strings.TrimSpace(names), "kept gone visitor")

	operator, _, err := new(websocket.Dialer).Dial("ws://"+d.Admin+"/market/v1/stream", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer operator.Close()
	d.Save(adminTable + "[jwt]\nsecret = 'another'\n" + tokenTable("kept", "*:*:ETH-USD") + twoPairs)
	expectRevoked(t, "the removed token", gone)
	expectRevoked(t, "the JWT of the old key", visitor)
	expectRevoked(t, "the dashboard with no token", &daemontest.Subscriber{Socket: operator})
	equal(t, "the admin status with no token", d.Call("GET /v1/tree", nil), 401)
	for _, m := range kept.Until("removed") {
		equal(t, "the stream before the change", m.Stream, "sim:trades:BTC-USD")
	}
	for _, m := range slices.Concat(kept.Expect("reset"), kept.Until("live")) {
		equal(t, "the stream after the change", m.Stream, "sim:trades:ETH-USD")
	}
}

func TestJWTMustHaveTheAudienceAndIssuerThatTheConfigNames(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, jwtTable+twoPairs)
	sign := func(claims jwt.MapClaims) string {
		claims["exp"], claims["streams"] = time.Now().Add(time.Hour).Unix(), "*:*:*"
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(jwtSecret))
		must(t, err)
		return token
	}
	earlier := d.Dial("token=" + sign(jwt.MapClaims{"aud": "other"}))
	d.Save(jwtTable + "audience = 'tickd'\nissuer = 'us'\n" + twoPairs)
	expectRevoked(t, "the JWT for another audience", earlier)
	for _, c := range []struct {
		claims jwt.MapClaims
		want   int
	}{
		{jwt.MapClaims{"aud": []string{"other", "tickd"}, "iss": "us"}, 200},
		{jwt.MapClaims{"aud": "other", "iss": "us"}, 401},
		{jwt.MapClaims{"aud": "tickd", "iss": "them"}, 401},
		{jwt.MapClaims{"aud": "tickd"}, 401},
		{jwt.MapClaims{"iss": "us"}, 401},
	} {
		got := ask(t, "GET", "http://"+d.Public+"/v1/streams?token="+sign(c.claims))
		if got.status != c.want || c.want == 401 && !strings.Contains(got.body, "aud or iss") {
			t.Errorf("claims %v got %d %.100s, want %d", c.claims, got.status, got.body, c.want)
		}
	}
}
