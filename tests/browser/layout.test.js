// The table and its focused cell stay in view, on a small screen too.

import assert from "node:assert/strict";
import { inPage, openFile, repository } from "./harness.js";

const repo = repository(String.raw`
for dir in 1 2 3 4 5 6 7 8; do
  mkdir env$dir
  seq 25 | sed "s|.*|spec.template.containers.setting&: registry.example.com/shop/web:$dir.&|" >env$dir/values.yaml
done
commit 'Add the directories, with a subject that is long enough to take several lines of the panel on a telephone'
for round in 1 2 3; do sed -i "s/$/-$round/" env*/values.yaml; commit "Round $round"; done
git unit report env*
`);

/** Whether nothing covers any corner of the focused cell, of its row's name or of its column's. */
const isFocusInView = (page) => page.evaluate(() => {
  const cell = document.activeElement;
  const names = [cell.parentElement.cells[0], document.querySelector("thead tr").cells[cell.cellIndex]];
  return [cell, ...names].every((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const corners = [left + 2, right - 2].flatMap((x) => [top + 2, bottom - 2].map((y) => document.elementFromPoint(x, y)));
    return corners.every((corner) => element.contains(corner));
  });
});

for (const [width, height] of [[375, 667], [667, 375], [800, 600], [1400, 800]]) {
  inPage(`the focused cell stays in view at ${width} by ${height}`, repo, async (page) => {
    await page.setViewportSize({ width, height });
    await page.locator('td[tabindex="0"]').focus();
    const presses = [["ArrowDown", 24], ["ArrowRight", 7], ["Enter", 1], ["ArrowUp", 24], ["ArrowLeft", 7]];
    for (const key of presses.flatMap(([name, times]) => Array(times).fill(name))) {
      await page.keyboard.press(key);
      assert.ok(await isFocusInView(page), key);
    }
    assert.ok(await page.locator("aside").isVisible());
    assert.ok((await page.locator(".scroll").boundingBox()).height >= height * 0.4);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  });
}

inPage("on a telephone a button opens the contents", repo, async (page) => {
  await page.setViewportSize({ width: 375, height: 667 });
  await page.getByRole("button", { name: "Contents" }).click();
  await openFile(page, "env2/values.yaml");
  assert.ok(await page.locator("nav").isHidden());
  await page.locator("#line-3 .number").click();
  assert.ok((await page.locator(".scroll").boundingBox()).height >= 267);
});
