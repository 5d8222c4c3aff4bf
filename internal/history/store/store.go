// Package store is history's shelf on a disk, in Pebble. Only the program links it, since Pebble is slow to build.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"

	"github.com/tickd/tickd/internal/history"
)

const (
	// Pebble takes its memtables out of the cache, and the rest should hold the indexes.
	memtableSize, cacheSize = 16 << 20, 64 << 20
	// Large tables and blocks keep a large store's files open and its indexes cached, so it reads as fast as a small one.
	tableSize, blockSize = 16 << 20, 32 << 10
	// maxOpenFiles must fit in what the daemon sets aside for a store.
	maxOpenFiles = 100
	// separator follows a list's name in a key. No UTF-8 holds it.
	separator    = 0xff
	positionSize = 16
)

var errClosed = errors.New("the store is stopped")

// A Store is a [history.Shelf] in a folder. A write to a disk that is full or failing waits until it
// works, and Trouble says why.
type Store struct {
	folder string
	lock   *pebble.Lock
	disk   *disk
	log    zerolog.Logger

	// mu is held to change db, and by readers. The one writer needs no lock, since it alone opens and closes.
	mu  sync.RWMutex
	db  *pebble.DB
	key []byte // the writer's
}

// Claim takes the folder for this process, and makes it if need be. It fails if another tickd has it, or
// if its format is not known. It needs no room on the disk unless the folder is new.
func Claim(folder string, log zerolog.Logger) (*Store, error) {
	return claim(folder, vfs.Default, log)
}

func claim(folder string, fs vfs.FS, log zerolog.Logger) (*Store, error) {
	lock, err := lockFolder(folder)
	if err != nil {
		return nil, err
	}
	return &Store{folder: filepath.Join(folder, dataFolder), lock: lock, disk: &disk{FS: fs}, log: log}, nil
}

// Release gives up the folder of a store that is closed.
func (s *Store) Release() error { return s.lock.Close() }

func (s *Store) Open() error {
	if s.db != nil {
		return nil
	}
	log := logger{s.log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute}), s.disk}
	db, err := pebble.Open(s.folder, &pebble.Options{
		FS: s.disk, Lock: s.lock, Logger: log,
		FormatMajorVersion: pebble.FormatTableFormatV6, // a change to it is one to formatVersion
		MemTableSize:       memtableSize,
		CacheSize:          cacheSize,
		TargetFileSizes:    [7]int64{tableSize}, // doubled at each level
		Levels:             [7]pebble.LevelOptions{{BlockSize: blockSize}},
		MaxOpenFiles:       maxOpenFiles,
		// Expired data leaves the disk even if nothing else is written.
		FlushDelayDeleteRange: time.Minute,
		EventListener: &pebble.EventListener{
			BackgroundError: log.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { log.fail(errors.New(info.Path + " is damaged")) },
		},
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.db = db
	return err
}

func (s *Store) Close() error {
	s.mu.Lock()
	db := s.db
	s.db = nil
	s.mu.Unlock()
	if db == nil {
		return nil
	}
	return db.Close()
}

func (s *Store) Trouble() error { return s.disk.trouble() }

func appendKey(dst []byte, list string, at history.Position) []byte {
	dst = append(append(dst, list...), separator)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(at.Time)), at.Seq)
}

func positionOf(key []byte) history.Position {
	at := key[len(key)-positionSize:]
	return history.Position{Time: int64(binary.BigEndian.Uint64(at)), Seq: binary.BigEndian.Uint64(at[8:])}
}

func (s *Store) Put(list string, e history.Entry) error {
	s.key = appendKey(s.key[:0], list, e.Position)
	return s.db.Set(s.key, e.Value, pebble.NoSync)
}

func (s *Store) Delete(list string, at history.Position) error {
	return s.db.Delete(appendKey(nil, list, at), pebble.NoSync)
}

func (s *Store) Trim(list string, before history.Position) error {
	return s.db.DeleteRange(appendKey(nil, list, history.Position{}), appendKey(nil, list, before), pebble.NoSync)
}

func (s *Store) Sync() error { return s.db.LogData(nil, pebble.Sync) }

// iterate calls do with an iterator over the keys from lower until just before upper.
func (s *Store) iterate(lower, upper []byte, do func(*pebble.Iterator)) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.db == nil {
		return errClosed
	}
	if bytes.Compare(lower, upper) >= 0 {
		return nil
	}
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return err
	}
	do(it)
	return it.Close()
}

func (s *Store) Scan(list string, from, to history.Position, way history.Direction) iter.Seq2[history.Entry, error] {
	return func(yield func(history.Entry, error) bool) {
		wanted := true
		err := s.iterate(appendKey(nil, list, from), appendKey(nil, list, to), func(it *pebble.Iterator) {
			begin, step := it.First, it.Next
			if way == history.NewestFirst {
				begin, step = it.Last, it.Prev
			}
			for found := begin(); found && wanted; found = wanted && step() {
				value, err := it.ValueAndErr()
				if err != nil {
					return // Close reports it
				}
				wanted = yield(history.Entry{Position: positionOf(it.Key()), Value: slices.Clone(value)}, nil)
			}
		})
		if err != nil && wanted {
			yield(history.Entry{}, err)
		}
	}
}

func (s *Store) Lists(prefix string) (names []string, err error) {
	err = s.iterate([]byte(prefix), append([]byte(prefix), separator), func(it *pebble.Iterator) {
		for found := it.First(); found; found = it.Next() {
			names = append(names, string(it.Key()[:len(it.Key())-positionSize-1]))
		}
	})
	return slices.Compact(names), err
}
