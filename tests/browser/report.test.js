// The views of the report, and the ways between them.

import assert from "node:assert/strict";
import { inPage, MARKUP, repository, rowsOf } from "./harness.js";

const repo = repository(`
mkdir base
printf 'replicas: 2\\nimage: web:1\\nlevel: info\\nsame: 1\\n' >base/values.yaml
printf 'apiVersion: v1\\nkind: Secret\\nmetadata: {name: db}\\nstringData: {password: hunter2}\\n' >base/secret.yaml
seq 20000 | sed 's/.*/key&: &/' >long.yaml
commit 'Add the app' --date 2001-01-01T00:00:00Z
git unit clone base prod
git unit clone base test
git unit run prod set values.yaml:replicas 9
git unit set-protection test --protect values.yaml:level --reason "$MARKUP"
printf 'note: %s\\nmore: 1\\n' "$MARKUP" >'test/<b>.yaml'
commit "$MARKUP"
printf 'replicas: 3\\nimage: web:2\\nlevel: info\\nsame: 1\\n' >base/values.yaml
git commit -qam 'Release 2'
git unit upgrade prod
git unit report
`);

const background = (locator) => locator.evaluate((element) => getComputedStyle(element).backgroundColor);

inPage("the matrix has the fields that differ, with their marks", repo, async (page) => {
  assert.deepEqual(await page.locator("thead th").allTextContents(), ["Field", "base", "prod", "test"]);
  assert.deepEqual(await rowsOf(page), [
    ["replicas", "3", "9overridewithheld", "2"],
    ["image", "web:2", "web:2", "web:1"],
    ["level", "info", "info", "infopin"],
    ["(the resource)", "absent", "absent", `{note: "${MARKUP}", more: 1}override`],
  ]);
  await page.getByRole("checkbox").check();
  await page.getByLabel("Filter").fill("prod");
  assert.deepEqual(await rowsOf(page), [["replicas", "3", "9overridewithheld"]]);
});

inPage("a click shows a field's history", repo, async (page) => {
  await page.locator("td:has(.withheld)").click();
  assert.deepEqual(await page.locator("aside li code").allTextContents(), ["9", "2"]);
  assert.match(await page.locator("aside").textContent(), /theirs is 3/);
});

inPage("lines are shaded by age", repo, async (page) => {
  await page.getByTitle("base/values.yaml").click();
  const [recent, old] = ["#line-1 .age-0", "#line-3 .age-5"].map((line) => page.locator(line));
  assert.match(await old.textContent(), /2001-01-01 platform/);
  assert.notEqual(await background(recent), await background(old));
});

inPage("the keyboard leads from a search to a history, and through the matrix", repo, async (page) => {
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

inPage("it follows the system's dark mode, and has a switch", repo, async (page) => {
  const light = await background(page.locator("body"));
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(page.locator("body")), light);
  await page.getByText("Light or dark").click();
  assert.equal(await background(page.locator("body")), light);
});

inPage("users' text stays text, and Secrets are masked", repo, async (page) => {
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
