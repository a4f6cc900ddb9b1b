// Links name things by name, so they survive a reload, the way back and a report that is made again.

import assert from "node:assert/strict";
import { cellsOf, inPage, MARKUP, openFile, repository, rowsOf } from "./harness.js";

const HISTORY = String.raw`
mkdir base
printf 'image: web:1\nreplicas: 2\nreserve: 1\n"%s": 1\n' "$MARKUP &=#%zz+é" >base/values.yaml
printf 'a: 1\n' >'base/a&b=c #%41+.yaml'
commit 'Add the app'
git unit clone base prod
git unit clone base test
sed -i 's/[12]$/9/' prod/values.yaml; commit 'Tune'
git unit report
`;
const repo = repository(HISTORY);

async function assertCell(page, path, filter) {
  await page.locator("aside h2").getByText("prod").waitFor();
  assert.equal(await page.locator("aside h3").textContent(), path);
  assert.equal(await page.locator('tr:has(td[aria-selected="true"]) th').textContent(), path);
  assert.equal(await page.getByLabel("Filter").inputValue(), filter);
}

inPage("a cell and its filter survive a reload and the way back", repo, async (page) => {
  await page.getByLabel("Filter").fill("res");
  await page.getByRole("checkbox").check();
  await cellsOf(page, "reserve").nth(1).click();
  const rows = await rowsOf(page);
  await page.reload();
  await assertCell(page, "reserve", "res");
  await page.locator("aside a").click();
  await page.locator('#line-3[aria-selected="true"]').waitFor();
  await page.goBack();
  await assertCell(page, "reserve", "res");
  assert.ok(await page.getByRole("checkbox").isChecked());
  assert.deepEqual(await rowsOf(page), rows);

  await page.keyboard.press("Escape");
  await page.reload();
  assert.ok(await page.locator("aside").isHidden());
  assert.deepEqual(await rowsOf(page), rows);
});

const changing = repository(HISTORY);

inPage("links hold when the report is made again", changing, async (page) => {
  await cellsOf(page, "replicas").nth(1).click();
  const cell = page.url();
  await cellsOf(page, "reserve").nth(1).click();
  const goneCell = page.url();
  await openFile(page, "prod/values.yaml");
  await page.locator("#line-2").click();
  const line = page.url();
  changing.run(`mkdir api; echo 'a: 1' >api/a.yaml; commit 'Add the API'
git unit clone api api-prod; echo 'a: 2' >api-prod/a.yaml
git unit clone base dev
sed -i '1i first: 1' base/values.yaml prod/values.yaml; sed -i 's/reserve: 9/reserve: 1/' prod/values.yaml; commit 'Move on'
git unit report`);
  const visit = async (address) => {
    await page.goto("about:blank");
    await page.goto(address);
  };
  await visit(cell);
  await assertCell(page, "replicas", "");
  await visit(line);
  assert.match(await page.locator('#line-3[aria-selected="true"]').textContent(), /replicas: 9/);
  await visit(goneCell);
  assert.match(await page.getByRole("alert").textContent(), /no difference at reserve/);
});

inPage("links by position still open", repo, async (page) => {
  await page.goto(`${repo.address}#file/1/2`);
  assert.match(await page.locator('#line-2[aria-selected="true"]').textContent(), /replicas: 2/);
  assert.match(page.url(), /#file=base\/values.yaml&field=replicas$/);
  await page.goto(`${repo.address}#search/web%3A9`);
  await page.getByText("1 field found").waitFor();
  for (const hash of ["#matrix/0", "#file/99/1"]) {
    await page.goto(repo.address + hash);
    await page.reload();
    await cellsOf(page, "replicas").first().waitFor();
  }
});

inPage("users' text stays text in a link", repo, async (page) => {
  await page.locator("tr", { hasText: "onerror" }).locator("td").nth(1).click();
  const path = await page.locator("aside h3").textContent();
  assert.doesNotMatch(new URL(page.url()).hash, /[<>" ]/);
  await page.reload();
  await assertCell(page, path, "");

  await openFile(page, "prod/a&b=c #%41+.yaml");
  await page.reload();
  assert.equal(await page.locator("main h2").textContent(), "prod/a&b=c #%41+.yaml");

  await page.goto(`${repo.address}#file=${encodeURIComponent(MARKUP)}&line=%zz`);
  await page.getByRole("alert").getByText(MARKUP).waitFor();
  assert.equal(await page.locator("img").count(), 0);
});
