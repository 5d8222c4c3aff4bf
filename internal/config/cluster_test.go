package config

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestClusterTakesServersAsNATSToolsDo(t *testing.T) {
	want := Cluster{URLs: []string{"nats://a:4222", "tls://b"}, Name: "tickd", Node: "n", Login: Login{User: "u", Password: "p@ss"}, Drain: 2 * time.Second, Handover: 10 * time.Second}
	for _, text := range []string{
		`nats = ["nats://a:4222", "tls://b"]` + "\nuser = 'u'\npassword = 'p@ss'",
		`nats = " NATS://u:p%40ss@A:4222, tls://u:p%40ss@b"`,
	} {
		c, err := Parse("config.toml", []byte("[cluster]\nnode = 'n'\n"+text))
		if err != nil || !reflect.DeepEqual(c.Cluster, want) {
			t.Errorf("%s gave %+v (%v), want %+v", text, c, err, want)
		}
	}
}

func TestClusterMistakesNameTheLineAndNoSecret(t *testing.T) {
	const servers = "nats = 'nats://a'\n"
	for text, want := range map[string]string{
		"node = 'n'":                       ":1: [cluster] has no nats",
		"nats = '127.0.0.1:4222'":          ":2: nats has no scheme",
		"nats = 'http://u:hunter2@a'":      ":2: nats starts with http://",
		"nats = 'nats://u:hunter2 x@a'":    ":2: nats is not a well-formed URL",
		servers + "name = 'a.b'":           ":3: name is",
		servers + "follow = ['x:trades']":  ":3: follow is",
		servers + "node = 'a b'":           ":3: node is",
		servers + "password = 'hunter2'":   ":3: password is set, but user is not",
		servers + "credentials = 'absent'": ":3: credentials",
		servers + "folow = ['x']":          "did you mean",
	} {
		_, err := Parse("config.toml", []byte("[cluster]\n"+text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want an error with %q", text, err, want)
		}
	}
}
