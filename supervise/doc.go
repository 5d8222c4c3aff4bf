// Package supervise keeps long-running services alive with supervision trees,
// by the rules of Erlang/OTP. A [Supervisor] keeps an ordered list of children.
// A [Dynamic] holds many short-lived ones, such as one for each connection.
//
// Suture runs every child and every goroutine of [Go], recovers their panics,
// times their removal, and reports both by its hook. This package adds what it
// lacks: order, readiness, strategies, intensity, escalation and causes.
//
// # Starting and stopping
//
// Children start in the order given and stop in reverse, one at a time. A child
// with AwaitReady holds back those after it until it calls [Ready]. If it fails
// first while its supervisor is starting, the supervisor's Serve fails too.
//
// A child is asked to stop through its context, and [context.Cause] says why:
// [ErrShutdown], [ErrTerminated], [ErrCrashed] or [ErrSiblingFailed]. A nested
// supervisor hands its own reason down. Go cannot kill a goroutine, so a child
// that outlives its shutdown timeout is reported and abandoned, and may still
// be running when its replacement starts.
//
// # Failing
//
// A child exits when its Serve returns or panics, or when a goroutine that it
// started with [Go] fails. Three things then decide about a restart:
//
//   - Whether: the child's [Restart] type.
//   - How often: more than MaxRestarts within Window, and the supervisor
//     stops its children and returns an error, which is an exit to its parent.
//     Restarting a group counts once; a restart that fails counts again.
//   - Who else: the supervisor's [Strategy]. A group restart also revives the
//     members that had finished or been terminated, and drops temporary ones.
//
// Restarts are immediate. A service that depends on something outside the
// program should retry by itself, and keep the restart budget for bugs.
//
// # Operating a tree
//
// Every method may be called from any goroutine, a child's included. Since the
// supervisor may be waiting for the very child that calls, Terminate, Restart
// and Crash wait for their outcome for one second at most (or half the shortest
// shutdown timeout among the target and its siblings, if that is less). After
// that they return nil, and the work goes on.
package supervise
