package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/testkit"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

// selfSigned returns a certificate and its key in PEM, and a dialer that trusts nothing else.
func selfSigned(t *testing.T) (cert, key []byte, dialer *websocket.Dialer) {
	t.Helper()
	cert, key = daemontest.SelfSigned(t)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	return cert, key, &websocket.Dialer{TLSClientConfig: &tls.Config{RootCAs: roots, NextProtos: []string{"h2", "http/1.1"}}}
}

func put(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path, content, 0o700))
}

func TestLogSaysWhereToSubscribeAndWhereTheDashboardIs(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, twoPairs)
	for _, want := range []string{"subscribers at ws://" + d.Public + "/v1/stream", "dashboard and the admin routes at http://" + d.Admin + "/"} {
		equal(t, "the log has "+want, strings.Contains(d.Log(), want), true)
	}
}

func TestCertificateIsReplacedInPlaceButOnlyByAWholePair(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	cert, key, trustsOld := selfSigned(t)
	put(t, certFile, cert)
	put(t, keyFile, key)
	v := binance(t)
	d := daemontest.Start(t, fmt.Sprintf("[server]\ntls_cert = %q\ntls_key = %q\n", certFile, keyFile)+feedOn(v, "x"))
	dial := func(dialer *websocket.Dialer) (*daemontest.Subscriber, error) {
		socket, _, err := dialer.Dial("wss://"+d.Public+"/v1/stream?streams=x:*:*", nil)
		if err == nil {
			t.Cleanup(func() { socket.Close() })
		}
		return &daemontest.Subscriber{Socket: socket}, err
	}

	cert, key, trustsNew := selfSigned(t)
	put(t, certFile, append(cert, cert[:100]...))
	testkit.Eventually(t, "the cut chain is reported", func() bool { return strings.Contains(d.Log(), "cut short") })
	put(t, certFile, cert)
	testkit.Eventually(t, "the odd pair is reported", func() bool { return strings.Contains(d.Log(), "does not match") })
	equal(t, "the status of a reload meanwhile", d.Call("POST /v1/reload", nil), 200)
	early, err := dial(trustsOld)
	if err != nil {
		t.Fatalf("with half a new pair: got %v, want the old certificate", err)
	}
	put(t, keyFile, key)
	testkit.Eventually(t, "the new certificate is served", func() bool {
		_, err := dial(trustsNew)
		return err == nil
	})
	accept(v).Send(trades(1)...)
	for word := ""; word != "t1"; {
		m, err := early.Read()
		if word = daemontest.Word(m); err != nil {
			t.Fatalf("the earlier connection got %v, want a trade", err)
		}
	}

	d.Save(feedOn(v, "x"))
	var changes admin.Changes
	d.Call("POST /v1/reload", &changes)
	equal(t, "the keys that need a restart", fmt.Sprint(changes.NeedsRestart), "[server.tls_cert server.tls_key]")
}

func TestAdminListenerServesCommandsAndTheDashboardOverTLS(t *testing.T) {
	t.Parallel()
	certFile, keyFile := filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	cert, key, dialer := selfSigned(t)
	put(t, certFile, cert)
	put(t, keyFile, key)
	d := daemontest.StartUnready(t, adminTable+fmt.Sprintf("tls_cert = %q\ntls_key = %q\n", certFile, keyFile)+twoPairs)
	site := "https://" + d.Admin
	says := func(want string, args ...string) bool {
		out, _ := exec.Command(program(t), append(args, "--token", adminSecret)...).CombinedOutput() // some are meant to fail
		return strings.Contains(string(out), want)
	}

	socket, _, err := dialer.Dial("wss://"+d.Admin+"/market/v1/stream?streams=*:*:*&token="+adminSecret, http.Header{"Origin": {site}})
	must(t, err)
	defer socket.Close()
	_, first, err := socket.ReadMessage()
	must(t, err)
	equal(t, "the dashboard's socket is subscribed", strings.Contains(string(first), "sim:trades:BTC-USD"), true)
	equal(t, "the log has the URL", strings.Contains(d.Log(), site+"/"), true)
	equal(t, "status answers", says("pipeline", "status", "--admin", site, "--ca", certFile), true)
	equal(t, "an unknown authority leads to --ca", says("--ca", "status", "--admin", site), true)
	equal(t, "plain HTTP leads to https", says("--admin "+site, "status", "--admin", d.Admin), true)

	cert, key = daemontest.SelfSigned(t)
	put(t, certFile, cert)
	put(t, keyFile, key)
	testkit.Eventually(t, "ctl trusts the new certificate", func() bool {
		return says("feeds/sim is stopped", "ctl", "stop", "feeds/sim", "--admin", site, "--ca", certFile)
	})
	d.Save(adminTable + twoPairs)
	testkit.Eventually(t, "turning TLS off is said to need a restart", func() bool { return strings.Contains(d.Log(), "admin.tls_cert") })
}

func TestRunningOutOfDescriptorsRefusesNewcomersAndKeepsTheRest(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no limit on open files")
	}
	const descriptors = 100
	limited := filepath.Join(t.TempDir(), "limited")
	put(t, limited, fmt.Appendf(nil, "#!/bin/sh\nulimit -n %d && exec %q \"$@\"\n", descriptors, program(t)))
	t.Parallel() // only now, since a script that another test's fork holds open cannot be run
	v := binance(t)
	d := daemontest.Exec(t, limited, feedOn(v, "x"))
	conn, first := accept(v), d.Subscribe("x:trades:*")
	equal(t, "the log names the limit", strings.Contains(d.Log(), `"open_files":100`), true)

	var crowd []net.Conn
	expectFull := func(want string) {
		t.Helper()
		got := ask(t, "GET", "http://"+d.Public+"/v1/stream")
		if got.status != 503 || got.header.Get("Retry-After") == "" || !strings.Contains(got.body, want) {
			t.Fatalf("a newcomer got %+v, want 503 with Retry-After and %q", got, want)
		}
	}
	for range descriptors {
		if socket, _, err := new(websocket.Dialer).Dial("ws://"+d.Public+"/v1/stream", nil); err == nil {
			crowd = append(crowd, socket.NetConn())
		}
	}
	expectFull("open files")
	for range descriptors { // these never start a handshake
		silent, err := net.Dial("tcp", d.Public)
		if err != nil {
			t.Fatal(err)
		}
		crowd = append(crowd, silent)
	}
	expectFull("too many connections")

	conn.Drop()
	accept(v).Send(trades(1)...)
	first.Until("t1")
	equal(t, "the status of a reload", d.Call("POST /v1/reload", nil), 200)
	equal(t, "descriptors ran out", strings.Contains(d.Log(), "too many open files"), false)
	for _, c := range crowd {
		c.Close()
	}
	testkit.Eventually(t, "a newcomer is served", func() bool {
		return ask(t, "GET", "http://"+d.Public+"/v1/stream?streams=x:*:*").status == 101
	})
}
