package orderbook

// A whole market's books are far larger than the processor's cache, so a message waits on memory for its
// order and then for its level. Loading those of many messages first lets the waits overlap. These methods
// change nothing. Their results mean nothing either, but must be kept, or the compiler drops the loads.

// PreloadOrder loads where the order is, or would go.
func (b *Book) PreloadOrder(id uint64) uint64 {
	if cap(b.changes) == 0 {
		return b.orders.preload(id)
	}
	return b.orders.preload(id) + uint64(b.changes[:1][0].was)
}

// PreloadLevel loads where the level is, or would go.
func (b *Book) PreloadLevel(side Side, price int64) uint64 {
	return b.levels[side].preload(uint64(price))
}

// Order returns an order, if it is on the book.
func (b *Book) Order(id uint64) (Order, bool) {
	if i, found := b.orders.find(id); found {
		return orderIn(&b.orders.slots[i]), true
	}
	return Order{}, false
}

// preload includes the next slots, since a search often runs on into them.
func (t *table[V]) preload(key uint64) uint64 {
	if len(t.slots) == 0 {
		return 0
	}
	i := t.home(key)
	return t.slots[i].key + t.slots[min(i+2, len(t.slots)-1)].word
}
