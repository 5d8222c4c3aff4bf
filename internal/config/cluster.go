package config

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
)

// Cluster says how to join other nodes. Its zero value is a node that runs alone.
type Cluster struct {
	// URLs are those of NATS servers, and hold no login.
	URLs []string
	// Name sets the cluster apart from others on the same NATS, and Node names this daemon in it.
	Name, Node string
	// Follow lists the feeds to mirror besides this node's own. Empty means all.
	Follow []string
	// Replicas is how many NATS servers keep the leases, or 0 to go by whether NATS is clustered.
	Replicas int
	Drain    time.Duration
	// Handover is how long a standby is given to get in step, or 0 if a feed always starts afresh there.
	Handover time.Duration

	// Credentials is the path of a .creds file.
	Credentials string
	Login
	TLSCA, TLSCert, TLSKey string
}

// A Login is the part of [cluster] that a reload can change.
type Login struct{ User, Password, Token string }

var nodeName = regexp.MustCompile(`^[\w.-]{1,64}$`)

func readCluster(file *table, c *Config) {
	const example = "nats://127.0.0.1:4222"
	t := file.section("cluster")
	if file.has("cluster") {
		t.require("nats", `"`+example+`"`)
	}
	host, _ := os.Hostname() // a node with no name works all the same
	cluster := Cluster{
		Name: "tickd", Node: host[:min(len(host), 64)],
		Replicas: t.integer("replicas", 0, 1, 5), Drain: t.durationOrOff("drain", 2*time.Second), Handover: t.durationOrOff("handover", 10*time.Second),
		Credentials: t.existingPath("credentials"), TLSCA: t.existingPath("tls_ca"),
		Login: Login{User: t.secret("user"), Password: t.secret("password"), Token: t.secret("token")},
	}
	cluster.TLSCert, cluster.TLSKey = readTLS(t)
	for _, s := range t.oneOrMore("nats", example) {
		for server := range strings.SplitSeq(s.value, ",") { // as NATS's own tools take them
			s.value = cluster.takeLogin(strings.TrimSpace(server))
			if u := t.url("nats", s, []string{"nats", "tls", "ws", "wss"}, example); u != nil {
				cluster.URLs = append(cluster.URLs, u.String())
			}
		}
	}
	if s, ok := t.text("name"); ok {
		cluster.Name = t.name("name", s)
	}
	for _, s := range t.someTexts("follow", `["binance"]`) {
		cluster.Follow = append(cluster.Follow, t.name("follow", s))
	}
	if s, ok := t.text("node"); ok {
		if cluster.Node = s.value; !nodeName.MatchString(s.value) {
			t.invalid(s.line, "node is %s; use 1 to 64 letters, digits, dots, - and _", s)
		}
	}
	if t.has("password") && !t.has("user") {
		t.invalid(t.line("password"), "password is set, but user is not; add it, or use token")
	}
	if len(cluster.URLs) > 0 {
		c.Cluster = cluster
	}
}

// takeLogin moves a login out of a URL, so that no error about the server can repeat it.
func (c *Cluster) takeLogin(server string) string {
	u, err := url.Parse(server)
	if err != nil || u.User == nil {
		return server
	}
	if password, has := u.User.Password(); has {
		c.User, c.Password = u.User.Username(), password
	} else {
		c.Token = u.User.Username()
	}
	u.User = nil
	return u.String()
}

// name returns a name of the kind that feeds have.
func (t *table) name(key string, s text) string {
	name := fold(s.value)
	if !feedName.MatchString(name) {
		t.invalid(s.line, "%s is %s; use 1 to 64 of a-z, 0-9, - and _", key, s)
	}
	return name
}
