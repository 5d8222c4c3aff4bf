// Package market is tickd's vocabulary: stream names and patterns, states, exact decimals, order
// books, and the messages that subscribers receive.
package market
