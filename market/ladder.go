package market

import (
	"iter"
	"slices"
)

const (
	// A node that reaches its size is split, so these are the most that a change moves or copies in one.
	leafSize   = 32
	branchSize = 128
	// maxHeight cannot be reached: each storey takes 64 times as many splits as the one above.
	maxHeight = 10
)

// A Ladder is one side of a [Book], and changes only through [Book.Apply]. Finding a price costs time
// logarithmic in its length.
type Ladder struct {
	// root is a branch of a B-tree, which with its comparisons inlined is several times as fast as a
	// general one. Only the root may be empty.
	root   node
	length int
	// worse is what Cmp gives for a price that is further from the market.
	worse int
	// Unless they are mixed, all of its prices are short and have these places, as at most venues.
	places uint8
	mixed  bool
}

// A node is a leaf with levels or a branch with children, best first.
type node struct {
	// last is the price of its worst level, kept here so that a search touches one child only. The
	// root's is not kept up.
	last     Decimal
	levels   []Level
	children []node
	// shared means that a clone may hold the same levels or children.
	shared bool
}

// Len returns the number of levels.
func (l *Ladder) Len() int { return l.length }

// Best returns the highest bid or the lowest ask, if there is one.
func (l *Ladder) Best() (Level, bool) {
	if l.length == 0 {
		return Level{}, false
	}
	return *l.best(), true
}

func (l *Ladder) best() *Level { return &l.root.firstLeaves()[0].levels[0] }

// Worst returns the level furthest from the market, if there is one.
func (l *Ladder) Worst() (Level, bool) {
	if l.length == 0 {
		return Level{}, false
	}
	n := &l.root
	for !n.isLeaf() {
		n = &n.children[len(n.children)-1]
	}
	return n.levels[len(n.levels)-1], true
}

// All yields the levels, best first. The book must not change meanwhile.
func (l *Ladder) All() iter.Seq[Level] {
	// With no recursion, this is inlined into the caller's loop.
	return func(yield func(Level) bool) {
		for leaves := l.root.firstLeaves(); len(leaves) > 0; leaves = l.leavesAfter(leaves) {
			for i := range leaves {
				for _, level := range leaves[i].levels {
					if !yield(level) {
						return
					}
				}
			}
		}
	}
}

// AppendTop appends the best n levels to dst, best first.
func (l *Ladder) AppendTop(dst []Level, n int) []Level {
	n = max(0, min(n, l.length))
	return l.root.appendUpTo(slices.Grow(dst, n), len(dst)+n)
}

// leavesAfter returns the children of the next of the lowest branches, if there is one.
func (l *Ladder) leavesAfter(leaves []node) []node {
	last := &leaves[len(leaves)-1].last
	var next []node
	for n := &l.root; !n.children[0].isLeaf(); {
		at := l.childOf(n, last, 0)
		if at+1 < len(n.children) {
			next = n.children[at+1].firstLeaves()
		}
		n = &n.children[at]
	}
	return next
}

func (l *Ladder) clone() *Ladder {
	l.root.shared = true
	return new(*l)
}

func (l *Ladder) apply(levels []Level) {
	// path has the child taken at each storey for the level before.
	var path [maxHeight]int
	for i := range levels {
		level := &levels[i]
		if l.length == 0 {
			l.places, l.mixed = level.Price.places, false
		}
		l.mixed = l.mixed || level.Price.places != l.places || !level.Price.isShort()
		for n, depth := &l.root, 0; ; depth++ {
			n.unshare()
			at := l.childOf(n, &level.Price, path[depth])
			if path[depth] = at; at == len(n.children) {
				l.extend(level)
				break
			}
			if n = &n.children[at]; n.isLeaf() {
				if l.setInLeaf(n, level) {
					l.root.repair(path[:depth+1])
					l.fitRoot()
				}
				break
			}
		}
	}
}

func (l *Ladder) extend(level *Level) {
	if !level.Size.IsZero() {
		l.root.extend(level)
		l.length++
		l.fitRoot()
	}
}

// fitRoot adds a storey or takes one away, if that is due.
func (l *Ladder) fitRoot() {
	if children := l.root.children; len(children) == branchSize {
		l.root = node{children: []node{l.root}}
		l.root.split(0)
	} else if len(children) == 1 && !children[0].isLeaf() {
		l.root = children[0]
	}
}

func (l *Ladder) isBeyond(price, other *Decimal) bool { return compare(price, other) == l.worse }

// childOf returns the first child that reaches as far as price. Venues list levels in order, so the
// child of the one before is tried first.
func (l *Ladder) childOf(n *node, price *Decimal, guess int) int {
	children := n.children
	low, high := 0, len(children)
	if guess = min(guess, high-1); guess < 0 {
		return 0
	}
	if l.isBeyond(price, &children[guess].last) {
		low = guess + 1
	} else if high = guess; guess == 0 || l.isBeyond(price, &children[guess-1].last) {
		return guess
	}
	for low < high {
		if middle := int(uint(low+high) / 2); l.isBeyond(price, &children[middle].last) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// setInLeaf reports whether the leaf needs repair: it is full or sparse, or has lost its last level.
func (l *Ladder) setInLeaf(n *node, level *Level) bool {
	n.unshare()
	levels := n.levels
	switch i, found := l.findInLeaf(levels, &level.Price); {
	case found && level.Size.IsZero():
		n.levels = append(levels[:i], levels[i+1:]...)
		l.length--
		return i == len(n.levels) || len(n.levels) < leafSize/2
	case found:
		levels[i] = *level
	case !level.Size.IsZero():
		n.levels = n.levels[:len(levels)+1]
		copy(n.levels[i+1:], levels[i:])
		levels[i] = *level
		l.length++
	}
	return len(n.levels) == leafSize
}

// findInLeaf returns the first level that reaches as far as price, which the last one does.
func (l *Ladder) findInLeaf(levels []Level, price *Decimal) (i int, found bool) {
	if !l.mixed { // a scan of whole numbers has one branch to guess wrong, and a search has five
		flip := uint64(l.worse >> 1) // all ones for bids
		for price.lo^flip > levels[i].Price.lo^flip {
			i++
		}
		return i, price.lo == levels[i].Price.lo
	}
	for high := len(levels) - 1; i < high; {
		if middle := int(uint(i+high) / 2); l.isBeyond(price, &levels[middle].Price) {
			i = middle + 1
		} else {
			high = middle
		}
	}
	return i, compare(price, &levels[i].Price) == 0
}

func newLeaf(levels ...Level) node {
	return node{last: levels[len(levels)-1].Price, levels: append(make([]Level, 0, leafSize), levels...)}
}

func (n *node) isLeaf() bool { return n.levels != nil }

// fill returns how full n is, out of branchSize.
func (n *node) fill() int { return len(n.levels)*(branchSize/leafSize) + len(n.children) }

// firstLeaves returns the children of the first of the lowest branches.
func (n *node) firstLeaves() []node {
	children := n.children
	for len(children) > 0 && !children[0].isLeaf() {
		children = children[0].children
	}
	return children
}

// appendUpTo appends levels until dst has that length.
func (n *node) appendUpTo(dst []Level, length int) []Level {
	for i := 0; i < len(n.children) && len(dst) < length; i++ {
		dst = n.children[i].appendUpTo(dst, length)
	}
	return append(dst, n.levels[:min(length-len(dst), len(n.levels))]...)
}

// unshare must come before any change to a node's levels or children.
func (n *node) unshare() {
	if n.shared {
		n.copyContents()
	}
}

func (n *node) copyContents() {
	if n.isLeaf() {
		*n = newLeaf(n.levels...)
		return
	}
	n.children, n.shared = slices.Clone(n.children), false
	for i := range n.children {
		n.children[i].shared = true
	}
}

// extend adds a level beyond all others under the branch n. It leaves no room behind it, so a
// snapshot that comes best first takes the least memory.
func (n *node) extend(level *Level) {
	n.last = level.Price
	at := len(n.children) - 1
	if at < 0 || len(n.children[at].levels) == leafSize-1 {
		n.children = append(n.children, newLeaf(*level))
		return
	}
	child := &n.children[at]
	if child.unshare(); child.isLeaf() {
		child.levels, child.last = append(child.levels, *level), level.Price
	} else if child.extend(level); len(child.children) == branchSize {
		n.split(at)
	}
}

// split makes two of a child that is full.
func (n *node) split(at int) {
	first := &n.children[at]
	var second node
	if first.isLeaf() {
		second = newLeaf(first.levels[leafSize/2:]...)
		first.levels = first.levels[:leafSize/2]
	} else {
		second = node{children: slices.Clone(first.children[branchSize/2:])}
		first.children = slices.Delete(first.children, branchSize/2, branchSize)
	}
	first.updateLast()
	second.updateLast()
	n.children = slices.Insert(n.children, at+1, second)
}

// repair splits, joins or removes the nodes on the path to a leaf that has changed.
func (n *node) repair(path []int) {
	at := path[0]
	child := &n.children[at]
	if len(path) > 1 {
		child.repair(path[1:])
	}
	switch fill := child.fill(); fill {
	case 0:
		n.children = slices.Delete(n.children, at, at+1)
	case branchSize:
		n.split(at)
	default:
		if child.updateLast(); fill < branchSize/2 {
			n.joinIfSparse(at)
			n.joinIfSparse(at - 1)
		}
	}
}

// joinIfSparse makes one child of this and the next, so that a thinned book gives its memory back.
func (n *node) joinIfSparse(at int) {
	if at < 0 || at+1 >= len(n.children) || n.children[at].fill()+n.children[at+1].fill() > branchSize/2 {
		return
	}
	first, second := &n.children[at], &n.children[at+1]
	first.unshare()
	second.unshare()
	first.levels = append(first.levels, second.levels...)
	first.children = append(first.children, second.children...)
	first.last = second.last
	n.children = slices.Delete(n.children, at+1, at+2)
}

func (n *node) updateLast() {
	if n.isLeaf() {
		n.last = n.levels[len(n.levels)-1].Price
	} else {
		n.last = n.children[len(n.children)-1].last
	}
}
