package admin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tickd/tickd/internal/access"
)

// guarded makes a GET of a listener with that token, with headers as name and value in turn.
func guarded(token, target string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(http.MethodGet, "http://localhost:8081"+target, nil), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	Guard(func() *access.Policy { return &access.Policy{Admin: access.DigestOf(token)} }, Handler(&fakeDaemon{})).ServeHTTP(w, r)
	return w
}

func TestTokenInThePagesURLSignsInUntilItChanges(t *testing.T) {
	set := guarded("first", "/?token=first").Header().Get("Set-Cookie")
	if !strings.Contains(set, "HttpOnly") || strings.Contains(set, "first") {
		t.Fatalf("cookie = %q, want one that is HttpOnly and does not hold the token", set)
	}
	cookie, _, _ := strings.Cut(set, ";")
	for name, c := range map[string]struct {
		reply *httptest.ResponseRecorder
		want  int
	}{
		"the cookie":             {guarded("first", "/assets/page.css", "Cookie", cookie), 200},
		"an older password too":  {guarded("first", "/v1/feeds", "Cookie", cookie, "Authorization", "Basic OnN0YWxl"), 200},
		"a wrong token too":      {guarded("first", "/?token=wrong", "Cookie", cookie), 401},
		"another value":          {guarded("first", "/v1/feeds", "Cookie", cookie+"0"), 401},
		"a new token":            {guarded("second", "/v1/feeds", "Cookie", cookie), 401},
		"another site's request": {guarded("first", "/v1/feeds", "Cookie", cookie, "Sec-Fetch-Site", "same-site"), 403},
		"a token on a route":     {guarded("first", "/v1/feeds?token=first"), 200},
	} {
		if got := c.reply.Header().Get("Set-Cookie"); c.reply.Code != c.want || got != "" {
			t.Errorf("with %s: status %d and cookie %q, want %d and none", name, c.reply.Code, got, c.want)
		}
	}
}

func TestBrowserAsksForTheTokenOnlyWhenItOpensAPage(t *testing.T) {
	for _, c := range [][]string{{"Basic"}, {"Bearer", "X-Requested-With", "fetch"}, {"Bearer", "Origin", "http://localhost:8081"}} {
		if got := guarded("first", "/v1/feeds", c[1:]...).Header().Get("WWW-Authenticate"); !strings.HasPrefix(got, c[0]) {
			t.Errorf("challenge with headers %q = %q, want %s", c[1:], got, c[0])
		}
	}
}
