package subscriber

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/config"
)

func TestConnectionEndsTheMomentItsJWTExpires(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		r.SetPolicy(&access.Policy{JWT: access.SecretVerifier("s")})
		expires := time.Now().Add(47 * time.Second).Truncate(time.Second)
		claims := jwt.MapClaims{"exp": expires.Unix(), "streams": []string{trades}}
		token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("s"))
		if err != nil {
			t.Fatal(err)
		}
		p := r.follow(trades + "&token=" + token)
		r.SetPolicy(&access.Policy{JWT: access.SecretVerifier("s")})
		if p.expectClose(tokenExpired); !time.Now().Equal(expires) {
			t.Errorf("closed at %v, want %v", time.Now(), expires)
		}
	})
}

func TestAnswersThatNobodyReadsAreBoundedAndThenDropped(t *testing.T) {
	onFakeTime(t, func(t *testing.T, r *rig) {
		r.publishBook(200)
		for range maxFetches {
			conn, _ := r.dialer.NetDial("", "")
			defer conn.Close()
			fmt.Fprintf(conn, "GET /v1/snapshot?streams=%s HTTP/1.1\r\nHost: localhost\r\n\r\n", book)
		}
		for _, want := range []int{http.StatusServiceUnavailable, http.StatusOK} {
			synctest.Wait()
			if got := r.fetch("GET", "/v1/streams", "").Code; got != want {
				t.Errorf("got %d, want %d", got, want)
			}
			time.Sleep(fetchTimeout)
		}
	})
}

func TestReboundNameIsNotTheListenersOwnOrigin(t *testing.T) {
	r := newRig(t, plain, config.Server{})
	for anonymous, want := range map[bool]int{false: http.StatusForbidden, true: http.StatusOK} {
		r.Configure(config.Server{Anonymous: anonymous})
		request, reply := httptest.NewRequest("GET", "http://rebound.test/v1/streams", nil), httptest.NewRecorder()
		request.Header.Set("Origin", "http://rebound.test")
		if r.Handler().ServeHTTP(reply, request); reply.Code != want {
			t.Errorf("with anonymous = %v got %d, want %d", anonymous, reply.Code, want)
		}
	}
}
