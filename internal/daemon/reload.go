package daemon

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/config"
	"github.com/tickd/tickd/supervise"
)

// awaitReloads applies the config file when it is saved, and on a signal.
func (d *daemon) awaitReloads(ctx context.Context) error {
	supervise.Go(ctx, d.feeds.finishStart) // here, because this child starts after the feeds
	if d.Path == "" {
		supervise.Ready(ctx)
	} else {
		supervise.Go(ctx, func(ctx context.Context) error {
			started := func() {
				d.saved() // in case it changed while nobody was watching
				supervise.Ready(ctx)
			}
			return config.Watch(ctx, d.Path, &d.reread, started, d.saved)
		})
	}
	for {
		select {
		case <-d.Options.Reload:
			_, _ = d.Reload() // logged
		case <-ctx.Done():
			return nil
		}
	}
}

func (d *daemon) saved() {
	if !d.watching.Load() {
		return
	}
	_, _ = d.reload(func(next *config.Config) error { return next.CheckWhole(d.inForce) }) // logged
}

// Reload applies the config file, whatever it holds.
func (d *daemon) Reload() (admin.Changes, error) {
	d.reread.Store(true)
	return d.reload(func(*config.Config) error { return nil })
}

func (d *daemon) reload(vet func(*config.Config) error) (admin.Changes, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	next, err := d.load()
	if err == nil {
		err = cmp.Or(next.CanReplace(d.Config), vet(next))
	}
	if err != nil {
		d.reloads.Note(nil, err)
		d.Log.Error().Err(err).Msg("config not applied; running on as before")
		return admin.Changes{}, err
	}

	d.inForce = next
	d.watching.Store(next.Server.WatchConfig)
	d.applyAccess(next)
	if d.node != nil && sameButForLogin(next.Cluster, d.Config.Cluster) { // another server's login must not go to this one
		d.node.SetLogin(next.Cluster.Login)
	}
	changes, err := d.feeds.apply(next.Feeds)
	changes.NeedsRestart = needsRestart(d.Config, next)
	d.reloads.Note(changes.NeedsRestart, err)
	d.logChanges(changes, err)
	return changes, err
}

func (d *daemon) load() (*config.Config, error) {
	if d.Path == "" {
		return nil, errors.New("tickd was started without a config file; restart it with --config FILE")
	}
	var served []config.TLSFiles
	for _, l := range []*listener{d.listeners.public, d.listeners.private} {
		if l.certificate != nil {
			served = append(served, *l.certificate.files.Load())
		}
	}
	return config.Reload(d.Path, served...)
}

// needsRestart names the keys that differ from those that the daemon started with, and cannot be
// changed while it runs.
func needsRestart(started, next *config.Config) (keys []string) {
	if next.Server.Listen != started.Server.Listen {
		keys = append(keys, "server.listen")
	}
	if (next.Server.TLSCert == "") != (started.Server.TLSCert == "") {
		keys = append(keys, "server.tls_cert", "server.tls_key")
	}
	if next.Admin.Listen != started.Admin.Listen {
		keys = append(keys, "admin.listen")
	}
	if (next.Admin.TLSCert == "") != (started.Admin.TLSCert == "") {
		keys = append(keys, "admin.tls_cert", "admin.tls_key")
	}
	if !sameButForLogin(next.Cluster, started.Cluster) {
		keys = append(keys, "cluster")
	}
	if !reflect.DeepEqual(next.Store, started.Store) { // a file saved in part would otherwise shorten keep, for good
		keys = append(keys, "store")
	}
	return keys
}

func sameButForLogin(a, b config.Cluster) bool {
	a.Login = b.Login
	return reflect.DeepEqual(a, b)
}

func (d *daemon) logChanges(changes admin.Changes, err error) {
	switch {
	case err != nil:
		d.Log.Error().Err(err).Msg("config applied in part")
	case len(changes.Added)+len(changes.Removed)+len(changes.Changed) > 0:
		d.Log.Info().Strs("added", changes.Added).Strs("removed", changes.Removed).Strs("changed", changes.Changed).Msg("config applied")
	default:
		d.Log.Info().Msg("config is current; no feed changed")
	}
	if len(changes.NeedsRestart) > 0 {
		d.Log.Warn().Strs("keys", changes.NeedsRestart).Msg("these keys take effect only after a restart")
	}
}
