package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tickd/tickd/feed"
	"github.com/tickd/tickd/internal/venue"
	"github.com/tickd/tickd/internal/venue/catalog"
	"github.com/tickd/tickd/internal/venue/generic"
)

const maxFileSize = 4 << 20

// sections read the file's top level. A new table is a function added here.
var sections = []func(file *table, c *Config){readServer, readAdmin, readAccess, readCluster, readFeeds, readStore}

// A venueCatalog is where venues are looked up.
type venueCatalog struct {
	lookup func(name string) (*venue.Venue, bool)
	names  func() []string
}

var builtInVenues = venueCatalog{catalog.Lookup, func() []string { return append(catalog.Names(), generic.Name, feed.Consolidated) }}

// Load reads and checks a file. If there is none, the error wraps fs.ErrNotExist.
func Load(path string) (*Config, error) { return Reload(path) }

// Reload is Load for a daemon that holds good pairs from these TLS files. They are not checked
// again, so that a botched renewal cannot hold up the revoking of a token.
func Reload(path string, served ...TLSFiles) (*Config, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read the config file: %w", path, withoutPath(err))
	}
	return (&reader{venues: builtInVenues, served: served}).parse(path, content)
}

// Parse checks the content of the file at path. The error has a line of text for each mistake, and
// holds neither a credential nor anything read from the environment or another file.
func Parse(path string, content []byte) (*Config, error) {
	return parse(path, content, builtInVenues)
}

// Simulator returns what runs when there is no file.
func Simulator() *Config {
	c, err := Parse("built-in config", []byte(`[[feed]]
		name = "sim"
		venue = "sim"
		symbols = ["BTC-USD", "ETH-USD", "SOL-USD"]
		channels = ["trades", "quotes", "book"]
		candles = ["1s", "1m"]`))
	if err != nil {
		panic(err) // the text is constant, so this is a bug
	}
	return c
}

func parse(path string, content []byte, venues venueCatalog) (*Config, error) {
	return (&reader{venues: venues}).parse(path, content)
}

func (r *reader) parse(path string, content []byte) (*Config, error) {
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s: the file is larger than %s, the limit for a config", path, humanize.IBytes(maxFileSize))
	}
	source, err := decodeText(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save the file as UTF-8", path, err)
	}
	root, bad := parseDocument(source)
	if bad != nil {
		return nil, report(path, []mistake{*bad})
	}
	if len(root.fields) == 0 {
		return nil, fmt.Errorf("%s:1: the file is empty; add a [[feed]] with a name, a venue and symbols", path)
	}

	r.folder, r.known = filepath.Dir(path), map[string]map[string]bool{}
	file := r.open(root, "", topLevel)
	var c Config
	for _, read := range sections {
		read(file, &c)
	}
	r.refuseUnknownKeys()
	if len(r.mistakes) > 0 {
		return nil, report(path, r.mistakes)
	}
	return &c, nil
}

// decodeText reads UTF-8, or UTF-16 that has a byte-order mark.
func decodeText(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return text, err
}

// readFile stops one byte past the limit.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}
