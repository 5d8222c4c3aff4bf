package rest

import (
	"context"
	"maps"
	"net/http"
	"strings"

	"github.com/tickd/tickd/internal/venue"
)

// Send is Get for a request that may have a body and headers. site is a scheme and a host.
func (c *Client) Send(ctx context.Context, site string, r venue.Request) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, site+r.Path, strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	if maps.Copy(request.Header, r.Header); r.Body != "" {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
	}
	return c.do(request)
}
