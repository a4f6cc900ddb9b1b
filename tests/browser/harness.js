// Makes reports and opens them in Chromium. `npm test` needs `cargo build` first; CHROMIUM names another browser program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** The scripts have it as `$MARKUP`. */
export const MARKUP = "</script><img src=x onerror=window.ran=1>";
const PATH = `${resolve(process.env.CARGO_TARGET_DIR ?? "target", "debug")}:${process.env.PATH}`;
const PRELUDE = 'commit() { git add -A; git commit -qm "$@"; }';

const root = mkdtempSync(join(tmpdir(), "report-"));
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  rmSync(root, { recursive: true });
});

/** A new repository, in which a shell script has run. Its `run` runs another there, and gives the output. */
export function repository(script) {
  const dir = mkdtempSync(join(root, "repo-"));
  const env = { PATH, HOME: root, GIT_CONFIG_NOSYSTEM: "1", MARKUP };
  const run = (commands) => execFileSync("sh", ["-ec", `${PRELUDE}\n${commands}`], { cwd: dir, env, encoding: "utf8", stdio: "pipe" });
  run(`git init -q
git config user.name platform
git config user.email platform@example.com
echo config-report.html >.git/info/exclude
${script}`);
  return { run, address: pathToFileURL(join(dir, "config-report.html")).href };
}

/** A test of a repository's report. It also holds that the page raises no error and asks for nothing else. */
export function inPage(name, { address }, act) {
  test(name, async () => {
    const page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 800 } });
    const faults = [];
    page.setDefaultTimeout(20_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(address) || faults.push(request.url()));
    await page.goto(address);
    await act(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

export const rowsOf = (page) => page.$$eval("tr:has(td)", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

/** The cells of the row for a path. */
export const cellsOf = (page, path) => page.locator("tr", { has: page.locator("th").getByText(path, { exact: true }) }).locator("td");

/** The values in the panel's histories, each with its commit's subject. */
export const historyOf = (page) =>
  page.$$eval("aside li", (items) => items.map((item) => [item.querySelector("code").textContent, item.lastChild.textContent]));

/** Opens a file from the contents, and waits until it is shown. */
export async function openFile(page, path) {
  await page.getByTitle(path, { exact: true }).click();
  await page.getByRole("listbox", { name: path, exact: true }).waitFor();
}
