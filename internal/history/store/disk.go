package store

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

const (
	retryEvery = 250 * time.Millisecond
	// troubleLasts is how long a failure is reported after it was last seen.
	troubleLasts = 2 * time.Second
)

// A disk keeps errors of writing from Pebble, which would end the process. To Pebble, a full disk is
// a slow one, which it rides out.
type disk struct {
	vfs.FS
	last atomic.Pointer[failure]
}

type failure struct {
	err   error
	until time.Time // zero if it is for good
}

func (d *disk) trouble() error {
	if f := d.last.Load(); f != nil && (f.until.IsZero() || time.Now().Before(f.until)) {
		return f.err
	}
	return nil
}

func (d *disk) note(err error, lasts time.Duration) {
	if f := d.last.Load(); f == nil || !f.until.IsZero() {
		d.last.CompareAndSwap(f, &failure{err, time.Now().Add(lasts)})
	}
}

// persist calls do until it works.
func (d *disk) persist(do func() error) {
	for err := do(); err != nil; err = do() {
		d.note(err, troubleLasts)
		time.Sleep(retryEvery)
	}
}

// halt never returns. It is for a failure after which the files may not hold what Pebble thinks they do.
func (d *disk) halt(err error) {
	d.last.Store(&failure{err: fmt.Errorf("%w; mend the disk, and restart tickd", err)})
	select {}
}

func (d *disk) open(do func() (vfs.File, error)) (vfs.File, error) {
	f := file{disk: d}
	d.persist(func() (err error) {
		f.File, err = do()
		return err
	})
	return f, nil
}

func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.open(func() (vfs.File, error) { return d.FS.Create(name, category) })
}

func (d *disk) OpenDir(name string) (vfs.File, error) {
	return d.open(func() (vfs.File, error) { return d.FS.OpenDir(name) })
}

func (d *disk) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	_ = d.Rename(oldName, newName) // it does not fail
	return d.open(func() (vfs.File, error) { return d.OpenReadWrite(newName, category) })
}

func (d *disk) Rename(oldName, newName string) error {
	d.persist(func() error { return d.FS.Rename(oldName, newName) })
	return nil
}

func (d *disk) Unwrap() vfs.FS { return d.FS }

type file struct {
	vfs.File
	disk *disk
}

func (f file) Write(p []byte) (written int, _ error) {
	f.disk.persist(func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	return written, nil
}

func (f file) Preallocate(offset, length int64) error {
	_ = f.File.Preallocate(offset, length) // it is only for speed
	return nil
}

func (f file) Sync() error     { return f.synced(f.File.Sync()) }
func (f file) SyncData() error { return f.synced(f.File.SyncData()) }

func (f file) SyncTo(length int64) (fullSync bool, err error) {
	fullSync, err = f.File.SyncTo(length)
	return fullSync, f.synced(err)
}

// synced does not try again, since a system may drop the pages that it failed to write.
func (f file) synced(err error) error {
	if err != nil {
		f.disk.halt(err)
	}
	return nil
}

// A logger is Pebble's.
type logger struct {
	log  zerolog.Logger
	disk *disk
}

func (logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) { l.fail(fmt.Errorf(format, args...)) }

func (l logger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.fail(err)
	l.disk.halt(err)
}

func (l logger) fail(err error) {
	l.log.Error().Err(err).Msg("the store has failed")
	l.disk.note(err, time.Minute)
}
