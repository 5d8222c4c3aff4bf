package config

import (
	"slices"
	"strings"
)

// synonyms are what other programs call tickd's keys, written without - and _. Where a word is under
// several keys, the first that its table has is meant.
var synonyms = []struct{ key, words string }{
	{"venue", "exchange exchangeid provider vendor broker source platform"},
	{"symbols", "pair pairs tradingpairs ticker tickers instrument instruments market markets product products productids coins assets"},
	{"channels", "streams topics subscriptions types datatypes"},
	{"name", "id label"},
	{"key", "apikey apikeyid keyid accesskey token apitoken accesstoken"},
	{"secret", "apisecret secretkey apisecretkey password token key value"},
	{"token", "secret password apikey authtoken"},
	{"url", "uri endpoint ws wsurl wssurl websocket websocketurl host"},
	{"rest_url", "apiurl baseurl httpurl"},
	{"enabled", "disabled active"},
	{"depth", "levels maxdepth bookdepth"},
	{"replay_from", "from start starttime startdate since replaystart"},
	{"replay_to", "to end endtime enddate until replayend"},
	{"record_keep", "keep retention"},
	{"keep", "retention ttl maxage"},
	{"path", "dir directory folder datadir"},
	{"store", "storage database db history"},
	{"listen", "host port address addr bind"},
	{"tls_cert", "cert certfile certificate sslcert sslcertificate"},
	{"tls_key", "key keyfile privatekey sslkey sslcertificatekey"},
	{"allowed_origins", "origins cors corsorigins"},
	{"allowed_hosts", "hosts servername"},
	{"max_subscribers", "maxclients maxconnections"},
	{"streams", "scope scopes allow permissions"},
	{"nats", "url urls server servers"},
	{"feed", "exchange exchanges venue venues source sources provider providers"},
}

// keysMeantBy returns the keys that a word may stand for.
func keysMeantBy(word string) (keys []string) {
	word = strings.NewReplacer("-", "", "_", "").Replace(word)
	for _, s := range synonyms {
		if slices.Contains(strings.Fields(s.words), word) {
			keys = append(keys, s.key)
		}
	}
	return keys
}
