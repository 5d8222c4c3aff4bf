// Package access decides who a request is from, and what they may see. None of its errors repeats
// a token.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"time"
)

var (
	errMissing = errors.New("a token is needed; send it as Authorization: Bearer TOKEN, or as ?token=TOKEN")
	errUnknown = errors.New("the token is not valid")
)

// A Digest stands for a secret. All are of one length, so comparing them reveals no length either.
type Digest [sha256.Size]byte

// DigestOf returns the secret's Digest.
func DigestOf(secret string) Digest { return sha256.Sum256([]byte(secret)) }

func (d Digest) equal(other Digest) bool { return subtle.ConstantTimeCompare(d[:], other[:]) == 1 }

// A Grant is what the holder of a token may do. It is shared, and never changed.
type Grant struct {
	// Name is a token's name or a JWT's subject.
	Name       string
	Scope      Scope
	LatestOnly bool
	// MaxConnections is 0 for no limit.
	MaxConnections int
	// Expires is zero for never.
	Expires time.Time
	// Operator marks a connection to the admin listener.
	Operator bool
	// Secret is what the grant rests on: the token, or the key that vouched for it.
	Secret Digest
}

// SeesAs reports whether two grants allow the same data.
func (g *Grant) SeesAs(other *Grant) bool {
	return g == other || g.LatestOnly == other.LatestOnly && g.Scope.equal(other.Scope)
}

// Anyone is the grant of all comers where no token is configured.
var Anyone = &Grant{}

// A Policy is the tokens in force. The zero value lets everyone in.
type Policy struct {
	Tokens []*Grant
	JWT    *Verifier
	// Admin is the admin listener's token, or zero.
	Admin Digest
}

// GuardsPublic reports whether subscribers need a token.
func (p *Policy) GuardsPublic() bool { return len(p.Tokens) > 0 || p.JWT != nil }

// GuardsAdmin reports whether operators need a token.
func (p *Policy) GuardsAdmin() bool { return p.Admin != Digest{} }

// Subscriber checks a request to the public listener.
func (p *Policy) Subscriber(r *http.Request) (*Grant, error) {
	if !p.GuardsPublic() {
		return Anyone, nil
	}
	token := presented(r)
	if token == "" {
		return nil, errMissing
	}
	if grant := p.find(DigestOf(token)); grant != nil {
		return grant, nil
	}
	if p.JWT != nil {
		return p.JWT.verify(token)
	}
	return nil, errUnknown
}

// Operator checks a request to the admin listener. The token may also be the password of HTTP
// Basic, which a browser knows how to ask for, or have been exchanged for a Cookie.
func (p *Policy) Operator(r *http.Request) (*Grant, error) {
	if p.GuardsAdmin() {
		token := presented(r)
		signedIn := token == "" && p.hasCookie(r) // the browser may still send an older password
		if token == "" {
			_, token, _ = r.BasicAuth()
		}
		switch {
		case signedIn:
		case token == "":
			return nil, errMissing
		case !p.Admin.equal(DigestOf(token)):
			return nil, errUnknown
		}
	}
	return &Grant{Name: "admin", Operator: true, Secret: p.Admin}, nil
}

// Renew returns what a grant of an earlier policy has become, or nil if it is revoked.
func (p *Policy) Renew(grant *Grant) *Grant {
	var holds bool
	switch {
	case grant == Anyone:
		holds = !p.GuardsPublic()
	case grant.Operator:
		holds = p.Admin.equal(grant.Secret)
	case !grant.Expires.IsZero():
		holds = p.JWT != nil && p.JWT.digest.equal(grant.Secret)
	default:
		return p.find(grant.Secret)
	}
	if !holds {
		return nil
	}
	return grant
}

// find compares with every token, so that its time does not tell which one matched.
func (p *Policy) find(secret Digest) (found *Grant) {
	for _, grant := range p.Tokens {
		if grant.Secret.equal(secret) {
			found = grant
		}
	}
	return found
}
