// Package js holds the JavaScript client, so that the dashboard serves the very file that users take.
package js

import _ "embed"

// Module is the text of tickd.js.
//
//go:embed tickd.js
var Module string
