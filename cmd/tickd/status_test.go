package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tickd/tickd/internal/cluster"
	"github.com/tickd/tickd/internal/testkit/daemontest"
)

const (
	treeJSON = `{"name":"tickd","state":"running","starts":1,"strategy":"one_for_one","children":[` +
		`{"name":"subscribers","state":"running","starts":1,"strategy":"dynamic","active":3},` +
		`{"name":"feeds","state":"running","starts":1,"strategy":"one_for_one","children":[` +
		`{"name":"a","state":"stopped","starts":2,"last_error":"crashed on request"}]},` +
		`{"name":"admin","state":"running","starts":1}]}`
	feedsJSON = `[{"name":"a","venue":"binance","breaker":"open","last_error":"bye\u001b[2J\tnow","reconnects":4,"later":1},` +
		`{"name":"b","venue":"sim","simulated":true,"connected":true,"breaker":"closed","events":90,"gaps":1,"rejects":{"x":2,"y":3}}]`
)

func mockAdmin(t *testing.T) (address string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := map[string]string{
			"GET /v1/tree":                       treeJSON,
			"GET /v1/cluster":                    "null",
			"GET /v1/feeds":                      feedsJSON,
			"POST /v1/tree/crash?path=feeds%2Fa": `{"path":"feeds/a","state":"running","starts":2}`,
		}[r.Method+" "+r.RequestURI]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
			answer = `{"error":"no such child"}`
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestStatusShowsTreeFeedsAndBreakers(t *testing.T) {
	address := mockAdmin(t)
	tickd(t, "status", "--admin", address).expect(t, result{stdout: `TREE            STATE    STARTS  STRATEGY           LAST ERROR
tickd           running  1       one_for_one
├─ subscribers  running  1       dynamic, 3 active
├─ feeds        running  1       one_for_one
│  └─ a         stopped  2                          crashed on request
└─ admin        running  1

FEED  VENUE            CONNECTED  BREAKER  RECONNECTS  EVENTS  GAPS  REJECTS  LAST ERROR
a     binance          no         open     4           0       0     0        bye\x1b[2J\tnow
b     sim (simulated)  yes        closed   0           90      1     5
`})
	tickd(t, "status", "--json", "--admin", "http://"+address+"/").
		expect(t, result{stdout: `{"tree":` + treeJSON + `,"feeds":` + feedsJSON + "}\n"})
}

func TestCtlReportsTheOutcomeOrTheRefusal(t *testing.T) {
	address := mockAdmin(t)
	tickd(t, "ctl", "--admin", address, "crash", "feeds/a").expect(t, result{stdout: "feeds/a is running (starts: 2)\n"})
	tickd(t, "ctl", "--admin", address, "stop", "feeds/z").expect(t, result{code: exitFailure, stderr: "tickd: no such child\n"})
}

func TestAdminTokenComesFromTheFlagOrTheEnvironment(t *testing.T) {
	d := daemontest.Start(t, "[admin]\ntoken = 'right'\n"+oneFeed)
	t.Setenv(adminTokenVariable, "wrong")
	tickd(t, "status", "--admin", d.Admin).expect(t, result{code: exitFailure, stderr: adminTokenVariable})
	tickd(t, "ctl", "--admin", d.Admin, "--token", "right", "stop", "feeds/demo").expect(t, result{stdout: "feeds/demo is stopped (starts: 1)\n"})
	t.Setenv(adminTokenVariable, "right\n")
	tickd(t, "ctl", "--admin", d.Admin, "start", "feeds/demo").expect(t, result{stdout: "feeds/demo is running (starts: 2)\n"})
}

func TestStatusShowsTheCluster(t *testing.T) { synctest.Test(t, testClusterStatus) }

func testClusterStatus(t *testing.T) {
	var out strings.Builder
	since := time.Now().Add(-90 * time.Second)
	node := &cluster.Status{Name: "tickd", Node: "e", Connected: true, Server: "10.0.0.1:4222", Feeds: []cluster.FeedStatus{
		{Name: "a", Role: cluster.Edge, Owner: "n\x1b", InSync: true, Since: since},
		{Name: "b", Role: cluster.Standby, Since: since, Reason: "no node owns the feed"},
	}}
	const want = `
CLUSTER  NODE  NATS           LAST ERROR
tickd    e     10.0.0.1:4222

FEED  ROLE     OWNER  IN SYNC         REASON
a     edge     n\x1b  yes, for 1m30s
b     standby         no, for 1m30s   no node owns the feed
`
	if err := printStatus(&out, typedStatus{Cluster: node}); err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("got (%v)\n%s\nwant it to end with%s", err, &out, want)
	}
}
