package config

import (
	"fmt"
	"testing"
)

func TestAnotherProgramsKeyIsToldOurs(t *testing.T) {
	for _, c := range [][3]string{
		{coins, "exchange", "venue"}, {coins, "product_ids", "symbols"}, {coins, "apiKey", "key"}, {coins, "token", "key"},
		{coins, "api-secret", "secret"}, {coins, "streams", "channels"}, {coins, "ws_url", "url"}, {token, "token", "secret"},
		{"[server]\n", "port", "listen"}, {"[server]\n", "key", "tls_key"}, {"[admin]\n", "secret", "token"}, {"", "exchanges", "feed"},
	} {
		expectRefusal(t, c[0]+c[1]+" = 'x'", fmt.Sprintf("did you mean %q?", c[2]))
	}
	expectRefusal(t, coins+"[feed.breaker]\nexchange = 'x'", "the keys there are")
}
