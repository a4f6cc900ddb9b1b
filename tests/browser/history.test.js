// What the report says of a field's past, and of the changes that were withheld from it.

import assert from "node:assert/strict";
import { cellsOf, historyOf, inPage, openFile, repository } from "./harness.js";

const dashboards = repository(String.raw`
board() {
  printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: boards}\ndata:\n  board.json: |\n    {\n'
  printf '      "refresh": "%s",\n      "version": %s,\n' "$1" "$2"
  seq 3000 | awk '{ printf "      \"panel%d\": \"%090d\",\n", $1, $1 }'
  printf '      "title": "Nodes"\n    }\n'
}
board 5s 1 >boards.yaml; commit 'Add the board'
board 9s 1 >boards.yaml; commit 'Refresh less often'
board 9s 2 >boards.yaml; commit 'Raise the version'
printf 'start: |\n  migrate\n  serve --port 80\n  sleep\n' >job.yaml; commit 'Add the job'
sed -i s/80/81/ job.yaml; commit 'Move the port'
sed -i s/sleep/wait/ job.yaml; commit 'Wait'
git unit report
`);

inPage("a field inside a string of a large file has its own commit and history", dashboards, async (page) => {
  await openFile(page, "boards.yaml");
  await page.locator("#line-7").click();
  assert.deepEqual(await historyOf(page), [["9s", "Refresh less often"], ["5s", "Add the board"]]);
  const id = (await page.locator("#line-7 .who").textContent()).split(" ")[0];
  assert.match(dashboards.run("git config-blame boards.yaml:7"), new RegExp(id));
});

inPage("each line of a text has the commit that wrote it", dashboards, async (page) => {
  await openFile(page, "job.yaml");
  const subjects = await Promise.all([2, 3, 4].map((line) => page.locator(`#line-${line} .who`).getAttribute("title")));
  assert.deepEqual(subjects, ["Add the job", "Move the port", "Wait"]);
  await page.locator("#line-3").click();
  assert.match(await page.locator(".of-line").textContent(), /Move the port/);
  assert.deepEqual(await page.locator("aside li").nth(1).locator(".changes p").allTextContents(), ["-2 serve --port 80", "+2 serve --port 81"]);
});

const deletions = repository(String.raw`
mkdir base
printf 'name: web\nprobe: true\nlimits:\n  cpu: 1\n  memory: 1Gi\n' >base/values.yaml
printf 'env:\n- {name: MODE, value: fast}\n- {name: DB_PASSWORD, value: hunter2}\n' >base/env.yaml
printf 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {key: hunter3}\n' >base/secret.yaml
printf 'size: 3\n' >base/cache.yaml
commit 'Add the app'
git unit clone base prod
sed -i s/1Gi/2Gi/ prod/values.yaml; commit 'Double the memory'
sed -i '/limits/,$d' prod/values.yaml; commit 'Drop the limits'
sed -i /probe/d prod/values.yaml; commit 'Drop the probe'
git unit set-protection prod --protect values.yaml:probe --reason 'It flaps'
sed -i s/web/shop/ prod/values.yaml; commit 'Rename'
sed -i s/3/4/ prod/cache.yaml; commit 'Grow the cache'
rm prod/cache.yaml prod/secret.yaml; sed -i /PASSWORD/d prod/env.yaml; commit 'Drop the cache'
echo 'debug: true' >>base/values.yaml; commit 'Debug'
git unit report
`);
const MEMORY = [["(deleted)", "Drop the limits"], ["2Gi", "Double the memory"]];

inPage("a field in a deleted block has its earlier values and its remover", deletions, async (page) => {
  await openFile(page, "prod/values.yaml");
  await page.getByText("(deleted, 2 fields) limits").click();
  assert.deepEqual(await page.locator("aside h3").allTextContents(), ["limits.cpu", "limits.memory"]);
  assert.deepEqual((await historyOf(page)).slice(2, 4), MEMORY);

  await page.getByLabel("Search").fill("prod 2Gi");
  await page.getByText("limits.memory: (deleted), was 2Gi").click();
  await page.locator("aside").waitFor();
  assert.deepEqual((await historyOf(page)).slice(0, 2), MEMORY);
  assert.doesNotMatch(await page.content(), /hunter/);
});

inPage("an absent cell has its earlier values and its remover", deletions, async (page) => {
  await cellsOf(page, "limits.memory").last().click();
  assert.deepEqual((await historyOf(page)).slice(0, 2), MEMORY);

  await cellsOf(page, "probe").last().click();
  assert.deepEqual((await historyOf(page))[0], ["(deleted)", "Drop the probe"]);
  assert.match(await page.locator("aside").textContent(), /It flaps/);

  await page.locator("tbody", { hasText: "cache.yaml" }).locator("td").last().click();
  assert.deepEqual((await historyOf(page)).slice(0, 2), [["(deleted)", "Drop the cache"], ["4", "Grow the cache"]]);

  await cellsOf(page, "debug").last().click();
  assert.deepEqual(await historyOf(page), []);
  assert.match(await page.locator("aside").textContent(), /history has no value/);
});

const copies = repository(String.raw`
mkdir dev prod
for dir in dev prod; do printf 'name: web\nlimits: {cpu: 1}\nenv: [{name: A, value: x}, {name: B, value: z}]\n' >$dir/values.yaml; echo 'size: 3' >$dir/cache.yaml; done
commit 'Add the app'
sed -i /limits/d prod/values.yaml; commit 'Drop the limits'
sed -i 's/{name: A, value: x}, //' prod/values.yaml; commit 'Drop A'
rm prod/cache.yaml; commit 'Drop the cache'
git unit report dev prod
`);

inPage("an absent cell has its history in directories that are no units", copies, async (page) => {
  await cellsOf(page, "limits.cpu").last().click();
  assert.deepEqual(await historyOf(page), [["(deleted)", "Drop the limits"], ["1", "Add the app"]]);
  await cellsOf(page, "env[name=A].value").last().click();
  assert.deepEqual(await historyOf(page), [["(deleted)", "Drop A"], ["x", "Add the app"]]);
  await cellsOf(page, "(the resource)").last().click();
  assert.deepEqual(await historyOf(page), [["(deleted)", "Drop the cache"], ["3", "Add the app"]]);
});

const withheld = repository(String.raw`
mkdir base
printf 'replicas: 2\nimage: web:1\nlimits: {cpu: 1}\n' >base/values.yaml
printf 'Call Ann.\n' >base/notes.txt
commit 'Add the app'
git unit clone base prod
sed -i 's/2/9/; /limits/d' prod/values.yaml; sed -i s/Ann/Bo/ prod/notes.txt; commit 'Tune'
printf 'replicas: 3\nimage: web:2\nlimits: {cpu: 4}\nlevel: info\n' >base/values.yaml; sed -i s/Ann/Cy/ base/notes.txt; commit 'Release 2'
git unit upgrade prod --only values.yaml:replicas --only values.yaml:image --only values.yaml:limits --only notes.txt
git unit report
`);

inPage("Files marks each withheld change", withheld, async (page) => {
  await openFile(page, "prod/values.yaml");
  const marked = await page.locator(".line:has(.withheld)").allTextContents();
  assert.deepEqual(marked.map((line) => line.match(/replicas|image|limits|level/)[0]), ["replicas", "limits", "level"]);
  await page.locator("#line-1").click();
  assert.match(await page.locator("aside .change").textContent(), /ours is 9theirs is 3/);
  await page.getByText("(not taken) level").click();
  assert.match(await page.locator("aside .change").textContent(), /theirs is info/);

  await openFile(page, "prod/notes.txt");
  await page.locator(".line:has(.withheld)").click();
  assert.match(await page.locator("aside .change").textContent(), /Call Bo.*Call Cy/);
  await openFile(page, "base/values.yaml");
  assert.equal(await page.locator("main .withheld").count(), 0);
});

inPage("the row of a withheld change calls nothing absent that is there", withheld, async (page) => {
  assert.deepEqual(await cellsOf(page, "limits").allTextContents(), ["{cpu: 4}", "absentwithheld"]);
  assert.doesNotMatch(await page.locator("tbody", { hasText: "notes.txt" }).textContent(), /absent/);
});

inPage("Search marks each withheld change, and finds them all", withheld, async (page) => {
  await page.getByLabel("Search").fill("replicas");
  assert.equal(await page.locator(".hit").count(), 2);
  assert.match(await page.locator(".hit:has(.withheld)").textContent(), /replicas: 9/);
  await page.getByLabel("Search").fill("withheld");
  assert.equal(await page.locator(".hit:has(.withheld)").count(), 4);
});
