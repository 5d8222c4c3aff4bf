package access

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/golang-jwt/jwt/v5"
)

// SoundSecret is the length in bytes that RFC 7518 asks of a secret for HS256.
const SoundSecret = 32

// A Verifier checks JWTs against one key. The kind of key decides the algorithm; a JWT has no say.
type Verifier struct {
	// Weak marks a secret shorter than SoundSecret.
	Weak bool

	key        any
	algorithms []string
	digest     Digest
	parser     *jwt.Parser
}

func newVerifier(key any, material string, algorithms ...string) *Verifier {
	v := &Verifier{key: key, algorithms: algorithms, digest: DigestOf(material)}
	v.Require("", "")
	return v
}

// Require names the aud and iss that a JWT must have; "" allows any. It is called before the
// Verifier is used. Both become part of what its grants rest on, so a change revokes them.
func (v *Verifier) Require(audience, issuer string) {
	options := []jwt.ParserOption{jwt.WithValidMethods(v.algorithms), jwt.WithExpirationRequired(), jwt.WithIssuer(issuer)}
	if audience != "" {
		options = append(options, jwt.WithAudience(audience))
	}
	v.parser = jwt.NewParser(options...)
	if audience != "" || issuer != "" {
		v.digest = DigestOf(fmt.Sprintf("%x %q %q", v.digest, audience, issuer))
	}
}

// SecretVerifier returns a Verifier for a shared secret.
func SecretVerifier(secret string) *Verifier {
	v := newVerifier([]byte(secret), secret, "HS256", "HS384", "HS512")
	v.Weak = len(secret) < SoundSecret
	return v
}

// KeyVerifier returns a Verifier for a public key in PEM.
func KeyVerifier(text []byte) (*Verifier, error) {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, errors.New("it has no BEGIN PUBLIC KEY block; make one with openssl pkey -pubout")
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, errors.New("its key is damaged; make it again with openssl pkey -pubout")
	}
	var algorithms []string
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() >= 2048 {
			algorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}
		}
	case *ecdsa.PublicKey:
		algorithms = map[int][]string{256: {"ES256"}, 384: {"ES384"}, 521: {"ES512"}}[key.Params().BitSize]
	case ed25519.PublicKey:
		algorithms = []string{"EdDSA"}
	}
	if algorithms == nil {
		return nil, errors.New("its key is of another kind; use Ed25519, P-256, P-384, P-521, or RSA of 2048 bits or more")
	}
	return newVerifier(key, string(block.Bytes), algorithms...), nil
}

func (v *Verifier) verify(token string) (*Grant, error) {
	var claims struct {
		jwt.RegisteredClaims
		Streams jwt.ClaimStrings `json:"streams"`
	}
	// The claims are checked after the signature, so only a true JWT is told more than "not valid".
	_, err := v.parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return v.key, nil })
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, errors.New("the token has expired")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return nil, errors.New("the token is not valid yet")
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing) && claims.ExpiresAt == nil:
		return nil, errors.New("the token has no exp claim; a JWT must expire")
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing), errors.Is(err, jwt.ErrTokenInvalidAudience), errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return nil, errors.New("the token's aud or iss claim is not the one that this server requires")
	case err != nil:
		return nil, errUnknown
	case len(claims.Streams) == 0:
		return nil, errors.New(`the token has no streams claim; give it one, such as ["binance:*:*"]`)
	}
	grant := &Grant{Name: claims.Subject, Scope: Scope{}, Expires: claims.ExpiresAt.Time, Secret: v.digest}
	for _, pattern := range claims.Streams {
		if err := grant.Scope.Add(pattern); err != nil {
			return nil, fmt.Errorf("the token's streams claim: %w", err)
		}
	}
	return grant, nil
}
