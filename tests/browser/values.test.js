// Two different values never look the same, and no changed line goes unmentioned.

import assert from "node:assert/strict";
import { cellsOf, inPage, repository } from "./harness.js";

const repo = repository(String.raw`
mkdir a b c
text() { printf '%s: |\n' "$1"; seq "$2" | sed "s/^/  line /; $3"; }
{ text script 9 ''; text long 400 ''; text ending 2 ''; } >a/texts.yaml
{ text script 9 '2s/$/ x/; 8s/$/ y/'; text long 400 's/line/row/'; text ending 2 '' | sed 's/|/|-/'; } >b/texts.yaml
{ text script 9 '2s/$/ x/; 8s/$/ z/'; text long 400 '1,399s/line/row/'; text ending 2 '2s/$/ /'; } >c/texts.yaml
write() {
  dir=$1; shift
  printf 'spaces: %s\nend: %s\nunseen: %s\nshape: %s\ntype: %s\nempty: %s\npassword: %s\nwide: %0300d\n' "$@" >"$dir/values.yaml"
}
write a '"a b"' '"a"' '"ab"' '"a"' 1 '[]' hunter1x 1
write b '"a  b"' '"a\n"' '"a\u200bb"' '"\u0430"' '"1"' '"[]"' hunter2x 2
write c '"a\u00a0b"' '"a "' '"a\u2060b"' '"a"' 1 '{}' hunter1x 3
sed -i 's/^wide: /wide: x/' ./*/values.yaml
commit 'Add the directories'
git unit report a b c
`);

inPage("cells look the same only if their values are", repo, async (page) => {
  const distinct = { spaces: 3, end: 3, unseen: 3, shape: 2, type: 2, empty: 3, password: 2, wide: 3, script: 3, long: 3, ending: 3 };
  for (const [path, number] of Object.entries(distinct)) {
    // Only what anyone can see counts: neither the number of spaces, nor the script of a letter.
    const seen = (await cellsOf(page, path).allInnerTexts()).map((text) => text.replace(/[\s\u200b\u2060]/g, "").replace("\u0430", "a"));
    assert.equal(new Set(seen).size, number, `${path}: ${seen}`);
  }
  assert.match(await cellsOf(page, "unseen").nth(1).textContent(), /\\u\{?200b/);
  assert.doesNotMatch(await page.content(), /hunter/);
});

inPage("a cell has every changed line of a text", repo, async (page) => {
  const lines = await cellsOf(page, "script").nth(2).locator(".changes p").allTextContents();
  assert.deepEqual(lines, ["-2 line 2", "+2 line 2 x", "-8 line 8", "+8 line 8 z"]);
});

inPage("a cell and its panel say how many changed lines they leave out", repo, async (page) => {
  const cell = cellsOf(page, "long").nth(1);
  await cell.click();
  for (const part of [cell, page.locator("aside .comparison")]) {
    const [, leftOut] = (await part.textContent()).match(/and (\d+) more changed lines/);
    assert.equal((await part.locator(".added, .removed").count()) + Number(leftOut), 800);
  }
});
