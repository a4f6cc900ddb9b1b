// Opens the report in Chromium. `npm test` runs this after `cargo build`; CHROMIUM names another browser program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const MARKUP = "</script><img src=x onerror=window.ran=1>";
const HISTORY = `
git init -q
git config user.name platform
git config user.email platform@example.com
mkdir base
printf 'replicas: 2\\nimage: web:1\\nlevel: info\\nsame: 1\\n' >base/values.yaml
printf 'apiVersion: v1\\nkind: Secret\\nmetadata: {name: db}\\nstringData: {password: hunter2}\\n' >base/secret.yaml
seq 20000 | sed 's/.*/key&: &/' >long.yaml
git add . && git commit -qm 'Add the app' --date 2001-01-01T00:00:00Z
git unit clone base prod
git unit clone base test
git unit run prod set values.yaml:replicas 9
git unit set-protection test --protect values.yaml:level --reason "$MARKUP"
printf 'note: %s\\nmore: 1\\n' "$MARKUP" >'test/<b>.yaml'
git add . && git commit -qm "$MARKUP"
printf 'replicas: 3\\nimage: web:2\\nlevel: info\\nsame: 1\\n' >base/values.yaml
git commit -qam 'Release 2'
git unit upgrade prod
git unit report
`;

const dir = mkdtempSync(join(tmpdir(), "report-"));
const PATH = `${resolve(process.env.CARGO_TARGET_DIR ?? "target", "debug")}:${process.env.PATH}`;
execFileSync("sh", ["-ec", HISTORY], { cwd: dir, env: { PATH, HOME: dir, GIT_CONFIG_NOSYSTEM: "1", MARKUP } });
const address = pathToFileURL(join(dir, "config-report.html")).href;
const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
after(async () => {
  await browser.close();
  rmSync(dir, { recursive: true });
});

/** Each test also holds that the page raises no error and asks for nothing else. */
function inPage(name, act) {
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

const rowsOf = (page) => page.$$eval("tr:has(td)", (rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const background = (locator) => locator.evaluate((element) => getComputedStyle(element).backgroundColor);

inPage("the matrix has the fields that differ, with their marks", async (page) => {
  assert.deepEqual(await page.locator("thead th").allTextContents(), ["Field", "base", "prod", "test"]);
  assert.deepEqual(await rowsOf(page), [
    ["replicas", "3", "9overridewithheld", "2"],
    ["image", "web:2", "web:2", "web:1"],
    ["level", "info", "info", "infopin"],
    ["(the resource)", "absent", "absent", "(2 fields)override"],
  ]);
  await page.getByRole("checkbox").check();
  await page.getByLabel("Filter").fill("prod");
  assert.deepEqual(await rowsOf(page), [["replicas", "3", "9overridewithheld"]]);
});

inPage("a click shows a field's history", async (page) => {
  await page.locator("td:has(.withheld)").click();
  assert.deepEqual(await page.locator("aside li code").allTextContents(), ["9", "2"]);
  assert.match(await page.locator("aside").textContent(), /theirs is 3/);
});

inPage("lines are shaded by age", async (page) => {
  await page.getByTitle("base/values.yaml").click();
  const [recent, old] = ["#line-1 .age-0", "#line-3 .age-5"].map((line) => page.locator(line));
  assert.match(await old.textContent(), /2001-01-01 platform/);
  assert.notEqual(await background(recent), await background(old));
});

inPage("the keyboard leads from a search to a history, and through the matrix", async (page) => {
  await page.locator('td[tabindex="0"]').focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.deepEqual(await page.locator("aside li code").allTextContents(), ["web:2", "web:1"]);
  await page.keyboard.press("Escape");
  assert.ok(await page.locator("aside").isHidden());

  await page.keyboard.press("/");
  await page.keyboard.type("key19999");
  assert.equal(await page.getByRole("status").textContent(), "1 field found");
  for (const key of ["Enter", "Enter"]) await page.keyboard.press(key);
  await page.locator('#line-19999[aria-selected="true"]').waitFor();
  await page.keyboard.press("ArrowDown");
  assert.equal(await page.locator("aside h3").textContent(), "key20000");
  assert.ok((await page.locator(".line").count()) < 200);
});

inPage("it follows the system's dark mode, and has a switch", async (page) => {
  const light = await background(page.locator("body"));
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(page.locator("body")), light);
  await page.getByText("Light or dark").click();
  assert.equal(await background(page.locator("body")), light);
});

inPage("users' text stays text, and Secrets are masked", async (page) => {
  const staysText = async (part) => {
    await page.locator(part).getByText(MARKUP).first().waitFor();
    assert.equal(await page.locator("img, nav b").count(), 0);
  };
  await page.locator("td:has(.pin)").click();
  await staysText("aside");
  await page.getByTitle("test/<b>.yaml").click();
  await staysText(".sheet");
  await page.getByLabel("Search").fill("onerror");
  await staysText(".hit");
  assert.equal(await page.evaluate(() => window.ran), undefined);
  await page.getByTitle("prod/secret.yaml").click();
  await page.locator(".sheet").getByText("password").waitFor();
  assert.doesNotMatch(await page.content(), /hunter2/);
});
