package access

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tickd/tickd/market"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGrantTakesPeoplesSpellingsButNoOtherSecurity(t *testing.T) {
	for _, c := range []struct {
		grant, stream string
		want          bool
	}{
		{" X:Trades:Btc/usdt", "x:trades:BTC-USDT", true},
		{"x:*:aapl", "x:book:AAPL", true},
		{"*:quotes:*", "y:quotes:A", true},
		{"*:quotes:*", "y:trades:A", false},
		{"x:*:*", "y:trades:A", false},
		{"x:*:btc/*", "x:trades:BTC-USDT", true},
		{"x:*:BTC-*", "x:trades:WBTC-USDT", false},
		{"x:*:*-USD", "x:trades:BTC-USDT", false},
		{"x:*:AB*BA", "x:trades:ABA", false},
		{"x:*:*-USD*-SWAP", "x:trades:BTC-USDT-SWAP", true},
		{"x*:q*:A", "xy:quotes:A", true},
		{"x*:trades:A", "x:quotes:B:trades:A", false},
		{"x:*:aa*", "x:trades:AAPL", true},
		{"x:*:A?*", "x:trades:AAPL", false},
		{"x:*:BCp*", "x:trades:BCPC", false},
		{"x:*:BCP*", "x:trades:BCpC", false},
		{"x:*:BCpC", "x:trades:BCpC", true},
		{"x:*:BCpC", "x:trades:BCPC", false},
		{"x:*:BCPC", "x:trades:BCpC", false},
		{"x:*:bcpc", "x:trades:BCpC", false},
	} {
		scope := Scope{}
		if err := scope.Add(c.grant); err != nil {
			t.Fatal(err)
		}
		if got := scope.Holds(must(market.ParseStream(c.stream))); got != c.want {
			t.Errorf("%q holds %s = %v, want %v", c.grant, c.stream, got, c.want)
		}
	}
}

func TestScopeShowsAFeedsSymbolsThatItHoldsOnAnyChannel(t *testing.T) {
	scope := Scope{}
	for _, pattern := range []string{"x:candles-1m:*-USD", "*:mark:xyz:TSLA", "x*:trades:*A*B*", "y:*:*"} {
		if err := scope.Add(pattern); err != nil {
			t.Fatal(err)
		}
	}
	holds := scope.SymbolsOf("x")
	for symbol, want := range map[string]bool{"BTC-USD": true, "xyz:TSLA": true, "ARB-EUR": true, "BTC-USDT": false, "xyz:GOLD": false} {
		if got := holds(symbol); got != want {
			t.Errorf("holds(%s) = %v, want %v", symbol, got, want)
		}
	}
}

func TestScopeRefusesPatternsOfTooManyShapes(t *testing.T) {
	scope := Scope{}
	for i := 1; i <= 257; i++ {
		if err := scope.Add("x:*:" + strings.Repeat("A", i) + "*"); (err != nil) != (i == 257) {
			t.Fatalf("shape %d: %v; want an error only past 256", i, err)
		}
	}
}

func sign(method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ann", "exp": time.Now().Add(time.Hour).Unix(), "streams": []string{"x:*:*"}}
	for name, value := range changes {
		if claims[name] = value; value == nil {
			delete(claims, name)
		}
	}
	return must(jwt.NewWithClaims(method, claims).SignedString(key))
}

func TestKindOfKeyDecidesTheAlgorithm(t *testing.T) {
	for method, key := range map[jwt.SigningMethod]crypto.Signer{
		jwt.SigningMethodEdDSA: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)),
		jwt.SigningMethodES384: must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
		jwt.SigningMethodRS256: must(rsa.GenerateKey(rand.Reader, 2048)),
	} {
		public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key.Public()))})
		v := must(KeyVerifier(public))
		if grant, err := v.verify(sign(method, key, nil)); err != nil || grant.Name != "ann" {
			t.Errorf("%s: got %+v, %v, want ann's grant", method.Alg(), grant, err)
		}
		for _, forged := range []string{sign(jwt.SigningMethodHS256, public, nil), sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil)} {
			if _, err := v.verify(forged); err == nil {
				t.Errorf("a key for %s accepted %s, want a refusal", method.Alg(), forged)
			}
		}
	}
}

func TestJWTMustExpireAndCarryItsPatterns(t *testing.T) {
	for want, changes := range map[string]jwt.MapClaims{
		"must expire":      {"exp": nil},
		"has expired":      {"exp": 1},
		"not valid yet":    {"nbf": time.Now().Add(time.Minute).Unix()},
		"no streams claim": {"streams": nil},
		"is not a stream":  {"streams": []string{"x"}},
	} {
		_, err := SecretVerifier("s").verify(sign(jwt.SigningMethodHS256, []byte("s"), changes))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("claims %v: got %v, want %q", changes, err, want)
		}
	}
}
