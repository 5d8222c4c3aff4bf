package daemon

import (
	"net/http"

	"github.com/tickd/tickd/internal/access"
	"github.com/tickd/tickd/internal/admin"
	"github.com/tickd/tickd/internal/config"
)

// listeners are the public and the admin listener, and how the descriptors were last divided.
type listeners struct {
	public, private *listener
	descriptors     int
	shares          shares
}

// newListeners returns the public listener and, guarded, one for the admin routes.
func (d *daemon) newListeners(adminRoutes http.Handler) (public, private *listener) {
	settings, s := d.Config, d.subscribers
	guarded := admin.Guard(s.Policy, admin.WithMarket(adminRoutes, d.afterStart(s.OperatorHandler())))
	public = &listener{
		name: "server", address: settings.Server.Listen, purpose: "subscribers", scheme: "ws", path: "/v1/stream",
		handler: d.afterStart(s.Handler()), wrap: s.Listener, log: d.Log,
		certificate: newCertificate(settings.Server.TLSFiles, "server", d.Log),
	}
	private = &listener{
		name: "admin", address: settings.Admin.Listen, purpose: "the dashboard and the admin routes", scheme: "http", path: "/",
		handler: guarded, wrap: s.Listener, log: d.Log,
		certificate: newCertificate(settings.Admin.TLSFiles, "admin", d.Log),
	}
	d.listeners = listeners{public: public, private: private, descriptors: descriptorLimit()}
	d.applyAccess(settings)
	public.quota.refusals, private.quota.refusals = d.listeners.shares.refusals, d.listeners.shares.refusals
	return public, private
}

// applyAccess puts in force who may connect, and how many.
func (d *daemon) applyAccess(next *config.Config) {
	shares := divide(d.listeners.descriptors, next)
	if shares != d.listeners.shares && shares.subscribers < next.Server.MaxSubscribers {
		d.Log.Warn().Int("open_files", d.listeners.descriptors).Int("subscribers", shares.subscribers).Int("max_subscribers", next.Server.MaxSubscribers).
			Msg("the limit on open files allows fewer subscribers than max_subscribers; raise it with ulimit -n or LimitNOFILE")
	}
	d.listeners.shares = shares
	d.listeners.public.quota.limit.Store(int64(shares.public))
	d.listeners.private.quota.limit.Store(int64(shares.admin))
	d.listeners.public.certificate.use(next.Server.TLSFiles)
	d.listeners.private.certificate.use(next.Admin.TLSFiles)

	if jwt := next.Access.JWT; jwt != nil && jwt.Weak {
		d.Log.Warn().Int("advised_bytes", access.SoundSecret).Msg("the [jwt] secret is short enough to be guessed from a JWT; make one with openssl rand -hex 32")
	}
	if d.subscribers.Policy().GuardsPublic() && !next.Access.GuardsPublic() {
		d.Log.Warn().Msg("the config has no token left, so subscribers need none")
	}
	server := next.Server
	server.MaxSubscribers = shares.subscribers
	d.subscribers.Configure(server)
	d.subscribers.SetPolicy(&next.Access)
}
