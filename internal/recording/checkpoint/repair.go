package checkpoint

// A Repair is a stream's wait for lost trades from REST.
type Repair struct {
	// Hole is for ids that count up. Held and Late are for those that do not.
	Hole *Hole    `json:"hole,omitzero"`
	Held []Trade  `json:"held,omitempty"`
	Late []uint64 `json:"late,omitempty"`

	// Asked is the page that is awaited, if Pending.
	Asked    Span  `json:"asked,omitzero"`
	Pending  bool  `json:"pending,omitzero"`
	Failures int   `json:"failures,omitzero"`
	RetryAt  int64 `json:"retry_at,omitzero"`
	Hopeless bool  `json:"hopeless,omitzero"`

	Gave   bool  `json:"gave,omitzero"`
	Delay  int64 `json:"delay,omitzero"`
	Outage bool  `json:"outage,omitzero"`
}

// A Span is what a page was asked for.
type Span struct {
	From  uint64 `json:"from,omitzero"`
	To    uint64 `json:"to,omitzero"`
	Since int64  `json:"since,omitzero"`
}

// A Hole is a run of missing serials, and the trades that have been fetched of it.
type Hole struct {
	First  uint64  `json:"first"`
	Last   uint64  `json:"last"`
	Before Edge    `json:"before,omitzero"`
	After  Edge    `json:"after,omitzero"`
	Found  []Trade `json:"found,omitempty"`
	Since  int64   `json:"since,omitzero"`
}

// An Edge is the stream's trade on one side of a hole.
type Edge struct {
	Time  int64  `json:"time,omitzero"`
	Terms uint32 `json:"terms,omitzero"`
	Met   bool   `json:"met,omitzero"`
}
