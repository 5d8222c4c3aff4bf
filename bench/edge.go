//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// behindEdge starts NATS and an owner with the given config, on the server's CPUs, and returns the
// config of the edge that the subscribers use.
func (p *process) behindEdge(tickd, config string) (string, error) {
	var free [3]string
	for i := range free {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", err
		}
		free[i] = listener.Addr().String()
		listener.Close()
	}
	nats, public, admin := free[0], free[1], free[2]
	cluster := fmt.Sprintf("\n[cluster]\nnats = \"nats://%s\"\n", nats)
	owner, err := p.write("owner.toml", strings.NewReplacer(p.ports.public, public, p.ports.other, admin).Replace(config)+cluster)
	if err != nil {
		return "", err
	}
	if err := p.launch("nats-server", "--jetstream", "--store_dir", p.dir, "--addr", "127.0.0.1", "--port", portOf(nats)); err != nil {
		return "", err
	}
	if err := p.launch(tickd, "run", "--config", owner); err != nil {
		return "", err
	}
	for range 200 {
		time.Sleep(50 * time.Millisecond)
		if reply, err := http.Get("http://" + admin + "/readyz"); err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK {
			return config[:strings.Index(config, "[[feed]]")] + cluster, nil
		}
	}
	return "", fmt.Errorf("the owner was not ready within 10s: %s", p.lastWords())
}
