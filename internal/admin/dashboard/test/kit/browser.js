// The one browser that all tests share.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

export const HOSTILE = "<IMG src=/x onerror=alert(1)><script>alert(2)</script>";
export const PRICE = "#quote [data-part=price]";
export const PLOT = "#plot [role=img]";

/** What the browser itself logs when the daemon is away or refuses. */
const REFUSED = /^Failed to load resource|^WebSocket connection/;

/**
 * Opens the page in a profile of its own. The test fails on an error in a script, an alert or a request to
 * another origin, and unless it expects `refusals`, on a request that fails.
 */
export async function open(t, address, { query = "", prepare, refusals = false, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1366, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const checkOrigin = (url) => new URL(url).host === address || faults.push(`a request to ${url}`);
  const requests = [];

  const openTab = async () => {
    const page = await context.newPage();
    page.on("console", (message) => message.type() === "error" && !(refusals && REFUSED.test(message.text())) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(`an alert: ${dialog.message()}`)));
    page.on("request", (request) => checkOrigin(request.url()));
    page.on("websocket", (socket) => {
      checkOrigin(socket.url());
      socket.on("framesent", ({ payload }) => requests.push(JSON.parse(payload)));
    });
    await prepare?.(page);
    await page.goto(`http://${address}/${query}`);
    return { page, requests, openTab, ...readersOf(page) };
  };
  return openTab();
}

function readersOf(page) {
  /** Fails with what the page says instead. */
  const explained = (waiting, selector) => waiting.catch(async (cause) => {
    const [there, problems] = await Promise.all([selector.split(/[ .:[]/)[0], "#problems"].map((part) => page.innerText(part)));
    throw new Error(`the page has: ${there}\n${await page.getAttribute(PLOT, "aria-label")}\nand lists: ${problems}`, { cause });
  });
  const shows = (selector, hasText) => explained(page.locator(selector, { hasText }).first().waitFor(), selector);
  return {
    shows,
    lacks: (selector, hasText) => explained(page.locator(`${selector}:visible`, { hasText }).first().waitFor({ state: "detached" }), selector),
    /** Waits for the chart to describe itself so. */
    plots: (words) => shows(`${PLOT}[aria-label*="${words}"]`),
    texts: (selector) => page.locator(selector).allTextContents(),
    style: (selector, name) => page.locator(selector).first().evaluate((element, property) => getComputedStyle(element)[property], name),
    /** Fails unless every number is whole and in view, on a phone, a laptop and a desktop. */
    async fits(widths = [390, 1366, 1920]) {
      const before = page.viewportSize();
      for (const width of widths) {
        await page.setViewportSize({ width, height: 900 });
        assert.deepEqual(await page.evaluate(overflows), [], `at ${width} px`);
      }
      await page.setViewportSize(before);
    },
  };
}

/** Runs in the page. It lists the texts that leave their cell or panel, and the numbers that take two lines. */
function overflows() {
  const found = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const { parentElement: element, data: text } = texts.currentNode;
    if (!text.trim() || !element.checkVisibility() || element.closest("details:not([open])")) continue;
    const range = new Range();
    range.selectNode(texts.currentNode);
    const { left, right } = range.getBoundingClientRect();
    for (const holder of [element.closest("td, th, dd, li, p"), element.closest(".panel")]) {
      const box = holder?.getBoundingClientRect();
      if (box && (left < box.left - 0.5 || right > box.right + 0.5)) found.push(`${text} leaves its ${holder.localName}`);
    }
    if (element.closest(".number") && range.getClientRects().length > 1) found.push(`${text} is broken over lines`);
  }
  return found;
}
