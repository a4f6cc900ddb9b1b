// Draws a value with what tells it from its neighbours: its version, its changed lines and its unseen characters.

import { data, lineOf, texts } from "./data.js";
import { count, make } from "./elements.js";
/** @import {ChangedLine, Detail, Value} from "./data.js" */

/** How much of a value a cell or a hit shows. values.rs gives a version to any value that is longer. */
const BRIEF_CHARACTERS = 120;
const BRIEF_LINES_OF_A_SIGN = 3;
/** Characters that have no shape, or that of a space. A joiner or a selector within an emoji is not among them. */
const UNSEEN = /((?<!\p{Extended_Pictographic})\p{Default_Ignorable_Code_Point}|[^\S ]| +$)/u;

/** A text in which unseen characters are spelled out, and spaces at the end are dots. @param {string} text */
function visibleText(text) {
  return text.split(UNSEEN).map((part, position) => {
    if (position % 2 === 0) return part;
    const spelled = part.startsWith(" ") ? "·".repeat(part.length) : `\\u{${part.codePointAt(0)?.toString(16)}}`;
    return make("span", { class: "escape" }, spelled);
  });
}

/** @param {string} text */
function cutText(text) {
  const rest = text.length - BRIEF_CHARACTERS;
  if (rest <= 0) return visibleText(text);
  return [...visibleText(text.slice(0, BRIEF_CHARACTERS)), make("i", {}, `… ${count(rest, "more character")}`)];
}

/** @param {Value} value @returns {Detail} */
const detailOf = (value) => (Array.isArray(value) ? data.details[value[1]] : [0, [], 0]);

/**
 * What a value's number is called. A row, a history and a withheld change each count for themselves, and one panel may
 * show all three. An empty name is not drawn.
 * @typedef {(version: number) => string} Naming
 */
/** @type {Naming} */
export const inRow = (version) => `value ${version}`;
/** @type {Naming} */
export const inHistory = (version) => `version ${version}`;
/** @type {Naming} */
export const inChange = (version) => (version > 1 ? "differs from ours" : "");

/** @param {number} version @param {Naming} naming */
const versionBadge = (version, naming) => (version && naming(version) ? [make("span", { class: "mark version" }, naming(version))] : []);

/**
 * @param {ChangedLine[]} lines
 * @param {number} leftOut
 * @param {(text: string) => (Node | string)[]} drawText
 */
function changedLines(lines, leftOut, drawText) {
  if (!lines.length && !leftOut) return [];
  const drawn = lines.map(([sign, number, text]) =>
    make("p", { class: { "+": "added", "-": "removed" }[sign] ?? "" }, number ? `${sign}${number} ` : `${sign} `, ...drawText(texts[text])));
  if (leftOut) drawn.push(make("p", { class: "soft" }, `and ${count(leftOut, "more changed line")}`));
  return [make("div", { class: "changes" }, ...drawn)];
}

/** A value on one line, which is cut if it is long. @param {Value} value */
export const valueLine = (value) => make("span", { class: "value" }, ...cutText(texts[lineOf(value)]));

/** A value as a cell shows it, with the first of its changed lines. @param {Value} value */
export function briefValue(value) {
  if (value === null) return [make("i", {}, "absent")];
  const [version, lines, leftOut] = detailOf(value);
  const [removed, added] = ["-", "+"].map((wanted) => lines.filter(([sign]) => sign === wanted));
  const kept = [removed, added].flatMap((ofSign) => ofSign.slice(0, BRIEF_LINES_OF_A_SIGN));
  const first = lines.filter((line) => kept.includes(line));
  return [valueLine(value), ...versionBadge(version, inRow), ...changedLines(first, leftOut + removed.length + added.length - first.length, cutText)];
}

/**
 * All that the page has of a value.
 * @param {Value} value
 * @param {Naming} naming
 * @param {string} absent What to say if there is no value.
 */
export function fullValue(value, naming, absent = "(absent)") {
  if (value === null) return [make("code", {}, make("i", {}, absent))];
  const [version, lines, leftOut] = detailOf(value);
  const line = make("code", { class: "value" }, ...visibleText(texts[lineOf(value)]));
  return [line, ...versionBadge(version, naming), ...changedLines(lines, leftOut, visibleText)];
}
