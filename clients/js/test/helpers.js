import { once } from "node:events";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 30_000;

/** Waits for a condition. @param {() => unknown} holds */
export async function eventually(holds) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await holds()); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`after ${PATIENCE_MS} ms it is still not so that ${holds}`);
  }
}

/**
 * Starts a TCP proxy that can be cut, frozen, taken down and pointed elsewhere.
 * @param {import("node:test").TestContext} t @param {string} target host:port
 */
export async function startProxy(t, target) {
  const sockets = new Set();
  const proxy = {
    target,
    address: "",
    down: false,
    dials: 0,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    freeze: () => sockets.forEach((socket) => socket.unpipe()),
  };
  const server = net.createServer((near) => {
    proxy.dials++;
    if (proxy.down) return near.destroy();
    const [host, port] = proxy.target.split(":");
    const far = net.connect(Number(port), host);
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from);
      from.on("error", () => {}).on("close", () => sockets.delete(from) && to.destroy()).pipe(to);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  proxy.address = `127.0.0.1:${server.address().port}`;
  t.after(() => server.close() && proxy.cut());
  return proxy;
}
