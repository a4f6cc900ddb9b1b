// The Search view: the fields that have every word of a query.

import { commits, describeAbsence, describeCommit, files, lineOf, MARKS, paths, texts } from "./data.js";
import { badges, count, inBatches, make, view } from "./elements.js";
import { fieldTarget, linkTo } from "./links.js";
import { valueLine } from "./values.js";
/** @import {Field, PageFile} from "./data.js" */
/** @typedef {{file: PageFile, field: number, offset: number}} Hit `offset` counts lines from the field's first. */

/** How many hits are drawn before the user asks for more. */
const HITS_PER_BATCH = 200;

/** A field's value, or the last that it had before it was deleted. @param {Field} field */
const lastValue = ([, , , , , , states]) => states.find(([, value]) => value !== null)?.[1] ?? null;

/** Which texts, paths, commits and marks have a word. @param {string} word */
function placesOf(word) {
  const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const inText = texts.map((text) => pattern.test(text));
  const inPath = paths.map((path) => pattern.test(path));
  const inCommit = commits.map(([id, author, , , summary]) => pattern.test(id) || inText[author] || inText[summary]);
  const mark = MARKS.indexOf(word.toLowerCase());
  return { inText, inPath, inCommit, markBit: mark < 0 ? 0 : 1 << mark };
}

/**
 * The fields that have each word in their file, resource, path, value, commit or marks. Those without a line come last.
 * @param {string} query
 */
function findFields(query) {
  const words = query.split(/\s+/).filter(Boolean).map(placesOf);
  /** @type {Hit[][]} */
  const [present, absent] = [[], []];
  for (const file of files) {
    file.fields.forEach((field, position) => {
      const [first, last, resource, path, marks, , states] = field;
      const value = lineOf(lastValue(field));
      let offset = 0;
      const isHit = words.every(({ inText, inPath, inCommit, markBit }) => {
        if (inPath[path] || inText[value] || inText[resource] || inText[file.path] || inCommit[states[0]?.[0]] || marks & markBit) return true;
        const within = last > first ? file.lines.slice(first, last).findIndex((text) => inText[text]) : -1;
        if (within >= 0) offset = within + 1;
        return within >= 0;
      });
      if (isHit) (first ? present : absent).push({ file, field: position, offset });
    });
  }
  return present.concat(absent);
}

/** @param {Hit} hit */
function drawHit({ file, field, offset }) {
  const [first, , resource, path, marks, , states] = file.fields[field];
  const value = lastValue(file.fields[field]);
  const shown = [];
  if (!first) shown.push(make("i", {}, `(${describeAbsence(file.fields[field])})${value === null ? "" : ", was "}`));
  if (value !== null) shown.push(make("b", {}, valueLine(value)));
  const where = [texts[file.path], texts[resource], ...states.slice(0, 1).map(([commit]) => describeCommit(commit))];
  return make("a", { class: "hit", href: linkTo(fieldTarget(file, field, offset)) }, make("code", {}, `${paths[path]}: `, ...shown, " "),
    ...badges(marks), make("p", { class: "soft" }, [...new Set(where)].join(" · ")));
}

/** @param {string} query */
export function showSearch(query) {
  const hits = findFields(query);
  const list = make("div", {});
  const scroll = make("div", { class: "scroll" }, list);
  inBatches(scroll, hits.length, HITS_PER_BATCH, (position) => list.append(drawHit(hits[position])));
  view.replaceChildren(make("div", { class: "bar" }, make("h2", { role: "status" }, `${count(hits.length, "field")} found`)), scroll);
}
