package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
)

// Cookie returns what keeps a browser signed in to the admin listener, for as long as the token is the
// same. It does not give the token away. Its name has the port, since a host's daemons share its cookies.
func (p *Policy) Cookie(r *http.Request) *http.Cookie {
	mac := hmac.New(sha256.New, p.Admin[:])
	mac.Write([]byte("tickd admin cookie"))
	return &http.Cookie{
		Name: "tickd-admin" + (&url.URL{Host: r.Host}).Port(), Value: hex.EncodeToString(mac.Sum(nil)),
		HttpOnly: true, Secure: r.TLS != nil, SameSite: http.SameSiteLaxMode,
	}
}

func (p *Policy) hasCookie(r *http.Request) bool {
	want := p.Cookie(r)
	got, err := r.Cookie(want.Name)
	return err == nil && hmac.Equal([]byte(got.Value), []byte(want.Value))
}
