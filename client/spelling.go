package client

import (
	"slices"

	"github.com/tickd/tickd/market"
)

// find returns the stream with that name, or that was subscribed to in that spelling, or nil.
func (all streams) find(name string) *stream {
	if s := all.byName[name]; s != nil {
		return s
	}
	return all.byName[all.aliases[name]]
}

// learnAliases notes what the names that were typed stand for, as the daemon's reply shows.
func (all streams) learnAliases(typed []string, reply *market.Message) {
	stated, alike := map[string]string{}, map[market.Stream][]string{}
	for i := range min(len(reply.Aliases), len(reply.Canonical)) {
		stated[reply.Aliases[i]] = reply.Canonical[i]
	}
	for _, name := range reply.Streams {
		alike[fold(name)] = append(alike[fold(name)], name)
	}
	for _, text := range typed {
		sent, _ := market.ParseStream(text) // New has checked it
		name, isStated := stated[sent.String()]
		switch candidates := alike[fold(text)]; {
		case isStated:
		case slices.Contains(candidates, sent.String()):
			name = sent.String()
		case len(candidates) == 1: // an older daemon states none
			name = candidates[0]
		default:
			continue
		}
		all.aliases[text], all.aliases[sent.String()] = name, name
		if s := all.byName[text]; s != nil && text != name { // its position was given in that spelling
			all.byName[name] = s
			delete(all.byName, text)
		}
	}
}

// known returns those of the names, however spelled, whose streams the caller has been told of.
func (all streams) known(names []string) []string {
	told := map[market.Stream]bool{}
	for name := range all.byName {
		told[fold(name)] = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !told[fold(name)] && all.find(name) == nil })
}

func fold(name string) market.Stream {
	id, _ := market.ParseStream(name) // each has been parsed before, here or by the daemon
	id.Symbol = market.FoldSymbol(id.Symbol)
	return id
}
