// The tests in a browser. dashboard_test.go runs this file, so that they share one.

import "./market.js";
import "./chart.js";
import "./watchlist.js";
import "./operations.js";
import "./access.js";
import "./cluster.js";
