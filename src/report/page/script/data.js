// The report's data, and what is said of its commits.

/**
 * These are the types of data.rs.
 * @typedef {number} TextId A position in `texts`.
 * @typedef {number} PathId A position in `paths`.
 * @typedef {[id: string, author: TextId, date: TextId, time: number, summary: TextId]} Commit
 * @typedef {null | TextId | [line: TextId, detail: number]} Value
 * @typedef {[sign: string, number: number, text: TextId]} ChangedLine
 * @typedef {[version: number, lines: ChangedLine[], leftOut: number]} Detail
 * @typedef {{path: PathId, reason: TextId, ours: Value, theirs: Value}} Withheld
 * @typedef {[commit: number, value: Value]} State
 * @typedef {[first: number, last: number, resource: TextId, path: PathId, marks: number, note: TextId, states: State[]]} Field
 * @typedef {{path: TextId, group: TextId, lines: TextId[], fields: Field[],
 *   deleted: [path: PathId, firstField: number, fieldCount: number][],
 *   runs: [firstLine: number, lineCount: number, commit: number][],
 *   withheld: [field: number, change: number][]}} PageFile
 * @typedef {[value: Value, marks: number, note: TextId, file: number | null, fields: number[], withheld: number | null]} Cell
 * @typedef {[resource: TextId, path: PathId, cells: Cell[], file: TextId]} MatrixRow
 * @typedef {{columns: TextId[], rows: MatrixRow[]}} Matrix
 * @typedef {{title: string, head: string | null, made: number, texts: string[], paths: [shared: number, rest: string][],
 *   commits: Commit[], details: Detail[], withheld: Withheld[], files: PageFile[], matrices: Matrix[]}} Data
 */

/** The names of the low bits of `marks`, the lowest first. Each is drawn as a badge. */
export const MARKS = ["override", "pin", "withheld"];
export const WITHHELD = 0b100;
export const ALL_BADGES = 0b111;
/** The bit of `marks` that says that a cell's value is not the first column's. */
export const DIFFERS = 0b1000;

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
export const { texts, commits, files, matrices } = data;

/** @type {string[]} */
export const paths = [];
for (const [shared, rest] of data.paths) paths.push((paths.at(-1) ?? "").slice(0, shared) + rest);

/** The id, date and author of a commit. @param {number} commit */
export function describeCommit(commit) {
  const [id, author, date] = commits[commit];
  return `${id} ${texts[date]} ${texts[author]}`;
}

/** @param {number} commit */
export function summaryOf(commit) {
  const [, , , , summary] = commits[commit];
  return texts[summary];
}

/** In seconds since 1970. @param {number} commit */
export function timeOf(commit) {
  const [, , , time] = commits[commit];
  return time;
}

/**
 * The commit that gave a field its value, or deleted it. The place of a withheld change has none.
 * @param {Field} field
 * @returns {number | undefined}
 */
export const newestCommit = ([, , , , , , states]) => states[0]?.[0];

/**
 * Why a file lacks a field. Only one that has had a value was deleted.
 * @param {Field} field
 */
export function describeAbsence([, , , , marks, , states]) {
  if (states.some(([, value]) => value !== null)) return "deleted";
  return marks & WITHHELD ? "not taken" : "absent";
}

/** The text that shows a value on one line. It is the empty text for an absent one. @param {Value} value */
export const lineOf = (value) => (Array.isArray(value) ? value[0] : (value ?? 0));
