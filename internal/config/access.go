package config

import (
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/tickd/tickd/internal/access"
)

// readAccess runs after the listeners have been read.
func readAccess(file *table, c *Config) {
	tokens := file.each("token", func(t *table) { readToken(t, c) })
	readJWT(file.section("jwt"), c)
	if !isLoopback(c.Server.Listen) && !c.Server.Anonymous && tokens == 0 && !file.has("jwt") {
		file.invalid(file.node.latest("server").latest("listen").line,
			"other machines can reach this address; add a [[token]] or [jwt], or set anonymous = true under [server] to serve anyone")
	}
}

func readToken(t *table, c *Config) {
	t.require("name", `"research"`)
	t.require("secret", `"${RESEARCH_TOKEN}"`)
	name, named := t.text("name")
	secret := t.secret("secret")
	grant := &access.Grant{
		Name: name.value, Secret: access.DigestOf(secret), Scope: readScope(t),
		MaxConnections: t.integer("max_connections", 0, 1, 10_000_000),
		LatestOnly:     t.boolean("latest_only", false),
	}
	if named && name.value == "" {
		t.invalid(name.line, `name is empty; say whose token this is, as in "research"`)
	}
	if secret == "" {
		return
	}
	if grant.Secret == c.Access.Admin {
		t.invalid(t.line("secret"), "secret is also the [admin] token; give each its own")
	}
	for _, other := range c.Access.Tokens {
		if other.Secret == grant.Secret {
			t.invalid(t.line("secret"), "an earlier [[token]] has the same secret; give each its own")
			return
		}
	}
	c.Access.Tokens = append(c.Access.Tokens, grant)
}

func readScope(t *table) access.Scope {
	patterns := t.someTexts("streams", `["binance:*:*"]`)
	if !t.has("streams") {
		return nil
	}
	scope := access.Scope{}
	for _, s := range patterns {
		t.addToScope(scope, s)
	}
	return scope
}

func (t *table) addToScope(scope access.Scope, s text) {
	if err := scope.Add(s.value); err != nil && s.fromEnvironment() {
		t.invalid(s.line, "streams holds %s, which is not a stream or a pattern; write one like binance:trades:*", s)
	} else if err != nil {
		t.invalid(s.line, "streams: %v", err)
	}
}

func readJWT(t *table, c *Config) {
	secret := t.secret("secret")
	key, hasKey := t.text("public_key")
	audience, issuer := t.claim("audience"), t.claim("issuer")
	switch {
	case t.has("secret") && t.has("public_key"):
		t.invalid(t.line("public_key"), "[jwt] has both secret and public_key; keep one")
	case slices.ContainsFunc(c.Access.Tokens, func(g *access.Grant) bool { return g.Secret == access.DigestOf(secret) }):
		t.invalid(t.line("secret"), "secret is also a [[token]]'s, whose holder could then sign any JWT; give each its own")
	case secret != "":
		c.Access.JWT = access.SecretVerifier(secret)
	case hasKey:
		var err error
		if c.Access.JWT, err = readPublicKey(t, key); err != nil {
			t.invalid(key.line, "public_key cannot be used: %v", withoutPath(err))
		}
	case t.node.isTable() && !t.has("secret") && !t.has("public_key"):
		t.invalid(t.node.line, `[jwt] has no key; add secret = "${JWT_SECRET}" or public_key = "jwt.pem"`)
	}
	if c.Access.JWT != nil {
		c.Access.JWT.Require(audience, issuer)
	}
}

// claim refuses an empty value, which would turn its check off unnoticed.
func (t *table) claim(key string) string {
	s, ok := t.text(key)
	if ok && s.value == "" {
		t.invalid(s.line, "%s is empty; give the value that JWTs must have, or leave the key out", key)
	}
	return s.value
}

// readPublicKey takes the key itself, or the path of its file.
func readPublicKey(t *table, key text) (*access.Verifier, error) {
	if strings.Contains(key.value, "-----BEGIN") {
		return access.KeyVerifier([]byte(key.value))
	}
	path := t.path("public_key")
	if path == "" {
		return nil, nil // noted already
	}
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return access.KeyVerifier(content)
}

func readTLS(t *table) (certFile, keyFile string) {
	certFile, keyFile = t.path("tls_cert"), t.path("tls_key")
	if certFile != "" && slices.Contains(t.served, TLSFiles{certFile, keyFile}) {
		return certFile, keyFile
	}
	t.checkExists("tls_cert", certFile)
	t.checkExists("tls_key", keyFile)
	if t.has("tls_cert") || t.has("tls_key") {
		t.require("tls_cert", `"cert.pem"`)
		t.require("tls_key", `"key.pem"`)
	}
	if certFile == "" || keyFile == "" {
		return "", ""
	}
	if _, err := access.LoadCertificate(certFile, keyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.invalid(t.line("tls_cert"), "tls_cert and tls_key must be a certificate chain and its key, in PEM: %v", withoutPath(err))
	}
	return certFile, keyFile
}

// secret returns a credential, or "" if there is no good one.
func (t *table) secret(key string) string {
	s, ok := t.text(key)
	switch {
	case !ok:
	case s.value == "":
		t.invalid(s.line, "%s is empty; make one with openssl rand -hex 32", key)
	case strings.ContainsFunc(s.value, unicode.IsControl):
		t.invalid(s.line, "%s holds a line break or another control character; make one with openssl rand -hex 32", key)
	default:
		return s.value
	}
	return ""
}

// withoutPath keeps a path, which may come from the environment, out of a message.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
