import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../../../clients/js/test/helpers.js";
import { open } from "./kit/browser.js";
import { simulator, startDaemon } from "./kit/daemon.js";

const [FIRST, SECOND] = ["first", "second"].map((word) => `the-${word}-token-for-these-tests-alone`);

test("a token in the URL signs in, and a new one is asked for once", async (t) => {
  const daemon = await startDaemon(`token = "${FIRST}"\n${simulator("sim")}`);
  t.after(daemon.stop);
  let [prompts, refused] = [0, 0];
  /** Answers the browser's prompts as the operator would. */
  const prepare = async (blank) => {
    const session = await blank.context().newCDPSession(blank);
    session.on("Fetch.requestPaused", ({ requestId }) => session.send("Fetch.continueRequest", { requestId }).catch(() => {}));
    session.on("Fetch.authRequired", ({ requestId }) => {
      prompts++;
      return session.send("Fetch.continueWithAuth", { requestId, authChallengeResponse: { response: "ProvideCredentials", username: "", password: SECOND } });
    });
    await session.send("Fetch.enable", { handleAuthRequests: true });
    blank.on("response", (response) => (refused += response.status() === 401));
  };
  const { page, shows, style } = await open(t, daemon.admin, { query: `?token=${FIRST}`, prepare, refusals: true, colorScheme: "dark" });
  await shows("#tape:not(.stale)", "live");
  assert.equal(await style("body", "backgroundColor"), "rgb(13, 16, 21)");
  assert.ok(!page.url().includes(FIRST), "the token is still in the URL");
  await page.reload();
  await shows("#tape:not(.stale)", "live");

  await daemon.save(`token = "${SECOND}"\n${simulator("sim")}`);
  await shows("#verdict", "Signed out");
  await shows("#tape.stale", "stale");
  await eventually(() => refused > 15);
  assert.equal(prompts, 0);
  await page.getByRole("button", { name: "Sign in" }).click();
  for (const part of ["#tape", "#depth"]) await shows(`${part}:not(.stale)`, "live");
  assert.equal(prompts, 1);
});
