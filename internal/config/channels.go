package config

// checkChannels refuses the channels that a live feed could not have at its URLs.
func checkChannels(t *feedTable, f *Feed) {
	if len(f.URLs) == 0 {
		return
	}
	for _, channel := range f.Channels {
		if f.RESTURL == "" && !t.has("rest_url") && t.venue.IsOnlyPolled(channel) {
			t.unsuited(t.line("url"), "%s at %s is polled over REST, and no REST host is known for this url; add one, as in rest_url = %q", channel, t.venue.Name, exampleRESTURL)
		}
		for _, address := range f.URLs {
			if t.venue.Lacks != nil && t.venue.Lacks(address, channel) != "" {
				t.unsuited(t.line("channels"), "%s has no %s channel in this feed: %s", t.venue.Name, channel, t.venue.Lacks(address, channel))
				return
			}
		}
	}
}
