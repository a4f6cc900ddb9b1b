// The Files view: a file with each line's blame. Only the lines in sight are drawn.

import { data, describeAbsence, describeCommit, newestCommit, paths, summaryOf, texts, timeOf, WITHHELD } from "./data.js";
import { badges, count, make, notify, view } from "./elements.js";
import { fieldTarget, remember } from "./links.js";
import { commitLines, fieldSections, panel, showPanel } from "./panel.js";
/** @import {PageFile} from "./data.js" */
/** @import {Target} from "./links.js" */

/** The height of a file's line, in pixels. page.css has the same. */
const LINE_HEIGHT = 20;
/** How many lines are drawn above and below those in sight. */
const SPARE_LINES = 20;
const SECONDS_PER_DAY = 86400;
/** The ages of commits that get a colour each. @type {[name: string, days: number][]} */
const AGES = [["a week", 7], ["a month", 31], ["3 months", 92], ["a year", 366], ["3 years", 1096], ["older", Infinity]];

/**
 * @typedef {object} FileRow
 * @property {string} text
 * @property {number[]} fields Positions in the file's fields.
 * @property {number} [lineCommit] For a line of a text, the commit that wrote that line.
 * @property {number} [deletedPath] For a deletion, the path of all that was deleted.
 */

/** A file's lines, then a row for each withheld change that has no line, and one for each deletion. @param {PageFile} file */
function rowsOf(file) {
  /** @type {FileRow[]} */
  const rows = file.lines.map((line) => ({ text: texts[line], fields: [] }));
  const ofResource = (/** @type {number} */ resource) => (resource === file.path ? "" : `  of ${texts[resource]}`);
  file.fields.forEach(([first], field) => rows[first - 1]?.fields.push(field));
  // The lines of a long text belong to its field, up to the first that has a field of its own.
  file.fields.forEach(([first, last], field) => {
    for (let line = first; line < last && rows[line]?.fields.length === 0; line++) rows[line].fields.push(field);
  });
  const setAt = (/** @type {number} */ field) => timeOf(newestCommit(file.fields[field]) ?? 0);
  for (const { fields } of rows) fields.sort((a, b) => setAt(b) - setAt(a));
  for (const [firstLine, lineCount, commit] of file.runs) {
    for (const row of rows.slice(firstLine - 1, firstLine - 1 + lineCount)) row.lineCommit = commit;
  }
  file.fields.forEach(([, , resource, path, , , states], field) => {
    if (!states.length) rows.push({ text: `(not taken) ${paths[path]}${ofResource(resource)}`, fields: [field] });
  });
  for (const [path, firstField, length] of file.deleted) {
    const [, , resource] = file.fields[firstField];
    const text = `(${describeAbsence(file.fields[firstField])}${length > 1 ? `, ${count(length, "field")}` : ""}) ${paths[path]}${ofResource(resource)}`;
    rows.push({ text, fields: Array.from({ length }, (_, offset) => firstField + offset), deletedPath: path });
  }
  return rows;
}

/**
 * A row goes by its field, since its number changes with the file.
 * @param {PageFile} file
 * @param {FileRow[]} rows
 * @param {number} row
 * @returns {Target}
 */
function rowTarget(file, rows, row) {
  const { fields, deletedPath } = rows[row];
  const byNumber = { file: texts[file.path], line: row + 1 };
  if (!fields.length) return byNumber;
  const [first] = file.fields[fields[0]];
  const byField = fieldTarget(file, fields[0], first && row + 1 - first);
  const byDeletion = deletedPath === undefined ? [] : [{ ...byField, field: paths[deletedPath] }];
  // Two resources of a file can have one name, and two deletions one path.
  const leadsHere = (/** @type {typeof byField} */ target) => findRow(file, rows, target).row === row;
  return [...byDeletion, byField].find(leadsHere) ?? byNumber;
}

/**
 * The row of a field or of a deletion, which is -1 if there is none, and that field.
 * @param {PageFile} file
 * @param {FileRow[]} rows
 * @param {{resource: string, field: string, offset: number}} target
 */
function findRow(file, rows, target) {
  const isInResource = (/** @type {number} */ field) => texts[file.fields[field][2]] === (target.resource || texts[file.path]);
  const field = file.fields.findIndex(([, , , path], at) => paths[path] === target.field && isInResource(at));
  if (field < 0) {
    const row = rows.findIndex(({ fields, deletedPath }) => paths[deletedPath ?? -1] === target.field && isInResource(fields[0]));
    return { row, field };
  }
  const row = rows.findIndex(({ fields }) => fields.includes(field));
  return { row: rows[row + target.offset]?.fields.includes(field) ? row + target.offset : row, field };
}

/** @param {PageFile} file @param {FileRow} row @param {number} firstField The field to show first, or -1. */
function rowSections(file, { fields, lineCommit }, firstField) {
  if (!fields.length) return [make("p", { class: "soft" }, "No field has its value on this line.")];
  const ofLine = lineCommit === undefined ? []
    : [make("section", { class: "of-line" }, make("h2", {}, "This line"), ...commitLines(lineCommit))];
  const ordered = firstField < 0 ? fields : [firstField, ...fields.filter((field) => field !== firstField)];
  return [...ofLine, ...fieldSections(file, ordered)];
}

/** @param {PageFile} file @param {FileRow} row @param {number} position @param {number} chosen The chosen row's position. */
function drawRow(file, { text, fields, lineCommit }, position, chosen) {
  const commit = lineCommit ?? (fields.length ? newestCommit(file.fields[fields[0]]) : undefined);
  const age = commit === undefined ? "" : AGES.findIndex(([, days]) => data.made - timeOf(commit) < days * SECONDS_PER_DAY);
  const who = commit === undefined ? make("span", { class: "who" })
    : make("span", { class: `who age-${age}`, title: summaryOf(commit) }, describeCommit(commit));
  const marks = fields.map((field) => file.fields[field]).reduce((all, [, , , , own]) => all | own, 0);
  const attributes = { class: marks & WITHHELD ? "line has-withheld" : "line", id: `line-${position + 1}`, role: "option",
    "aria-selected": String(position === chosen), style: `top: ${position * LINE_HEIGHT}px` };
  const number = make("span", { class: "number" }, position < file.lines.length ? String(position + 1) : "");
  const continuesText = fields.some((field) => file.fields[field][0] > 0 && file.fields[field][0] <= position);
  return make("div", attributes, who, number, text, ...badges(continuesText ? 0 : marks));
}

/** Shows a file, and the field or the line that a link names. @param {PageFile} file @param {URLSearchParams} link */
export function showFile(file, link) {
  const rows = rowsOf(file);
  const sheet = make("div", { class: "sheet", style: `height: ${rows.length * LINE_HEIGHT}px` });
  const scroll = make("div", { class: "scroll", tabindex: 0, role: "listbox", "aria-label": texts[file.path] }, sheet);
  let chosen = -1;
  const draw = () => {
    const first = Math.max(0, Math.floor(scroll.scrollTop / LINE_HEIGHT) - SPARE_LINES);
    const inSight = rows.slice(first, first + Math.ceil(innerHeight / LINE_HEIGHT) + 2 * SPARE_LINES);
    sheet.replaceChildren(...inSight.map((row, offset) => drawRow(file, row, first + offset, chosen)));
  };
  /** Chooses a row and scrolls to it. @param {number} row @param {boolean} opens Whether to show its history. */
  const choose = (row, opens, firstField = -1) => {
    if (!rows.length) return;
    chosen = Math.max(0, Math.min(rows.length - 1, row));
    if (opens) showPanel(rowSections(file, rows[chosen], firstField));
    scroll.scrollTop = Math.min(Math.max(scroll.scrollTop, (chosen + 2) * LINE_HEIGHT - scroll.clientHeight), chosen * LINE_HEIGHT);
    scroll.setAttribute("aria-activedescendant", `line-${chosen + 1}`);
    if (firstField < 0) remember(rowTarget(file, rows, chosen));
    draw();
  };
  scroll.addEventListener("scroll", draw);
  sheet.addEventListener("click", (event) => {
    if (getSelection()?.isCollapsed) choose(Math.floor((event.clientY - sheet.getBoundingClientRect().top) / LINE_HEIGHT), true);
  });
  scroll.addEventListener("keydown", (event) => {
    const page = Math.floor(scroll.clientHeight / LINE_HEIGHT);
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -rows.length, End: rows.length, Enter: 0 };
    const step = new Map(Object.entries(steps)).get(event.key);
    if (step === undefined) return;
    event.preventDefault();
    choose(chosen + step, step === 0 || !panel.hidden);
  });
  const bar = make("div", { class: "bar" }, make("h2", {}, texts[file.path]));
  const changeCount = new Set(file.withheld.map(([, change]) => change)).size;
  if (changeCount) bar.append(make("span", { class: "mark withheld" }, count(changeCount, "withheld change")));
  bar.append(make("span", { class: "ages" }, "Set within ", ...AGES.map(([name], age) => make("span", { class: `age-${age}` }, name))));
  view.replaceChildren(bar, scroll);

  const target = { resource: link.get("resource") ?? "", field: link.get("field") ?? "", offset: Number(link.get("offset")) };
  const { row, field } = target.field ? findRow(file, rows, target) : { row: Math.trunc(Number(link.get("line"))) - 1, field: -1 };
  if (row >= 0) {
    scroll.scrollTop = row * LINE_HEIGHT - scroll.clientHeight / 3;
    choose(row, true, field);
  } else if (target.field) {
    notify(`This file has no field ${target.field}${target.resource && ` of ${target.resource}`} in this report.`);
  }
  draw();
}
