// Runs the built program, which dashboard_test.go names.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const simulator = (name, more = "") => `
[[feed]]
name = "${name}"
venue = "sim"
symbols = ["BTC-USD", "ETH-USD", "DOGE-USD"]
channels = ["trades", "quotes", "book"]
${more}
`;

/** Starts a daemon on loopback. Keys before the config's first table are those of [admin]. */
export async function startDaemon(config) {
  const folder = await mkdtemp(join(tmpdir(), "tickd-"));
  const path = join(folder, "config.toml");
  const save = async (text) => {
    await writeFile(`${path}.new`, `[server]\nlisten = "127.0.0.1:0"\n[admin]\nlisten = "127.0.0.1:0"\n${text}`);
    await rename(`${path}.new`, path);
  };
  await save(config);
  const child = spawn(process.env.TICKD, ["run", "--config", path], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "close");
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);

  const log = [];
  const addresses = {};
  await new Promise((resolve, reject) => {
    ended.then(() => reject(new Error(`the daemon ended:\n${log.join("\n")}`)));
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      const { listener, address } = line.startsWith("{") ? JSON.parse(line) : {};
      if (listener && address) addresses[listener] = address;
      if (addresses.admin && addresses.server) resolve();
    });
  });

  const call = async (route, method = "GET") => (await fetch(`http://${addresses.admin}${route}`, { method })).json();
  return {
    ...addresses,
    save,
    call,
    control: (action, name) => call(`/v1/tree/${action}?path=${name}`, "POST"),
    signal: (signal) => child.kill(signal),
    stop: async () => {
      process.off("exit", kill);
      kill();
      await ended;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
