// Links within the page. They name things by their names, so that they still hold when the report is made again.

import { files, matrices, paths, texts } from "./data.js";
/** @import {Matrix, PageFile} from "./data.js" */

/**
 * What a link names. Its first key is `differences`, `file` or `search`.
 * @typedef {Record<string, string | number | undefined>} Target
 */

/** The link to a target. Keys that have no value, or 0, are left out. @param {Target} target */
export function linkTo(target) {
  const pairs = Object.entries(target).filter(([, value]) => value).map(([key, value]) => [key, String(value)]);
  return `#${new URLSearchParams(pairs).toString().replace(/%2F|%3A/g, decodeURIComponent)}`;
}

/** Makes the browser's address name a target, without a new step in its history. @param {Target} target */
export function remember(target) {
  history.replaceState(null, "", linkTo(target));
}

/** A matrix goes by its first column, and by its second too if another has the same first. @param {Matrix} matrix */
export function matrixTarget({ columns }) {
  const hasNamesake = matrices.filter((other) => other.columns[0] === columns[0]).length > 1;
  return { differences: texts[columns[0]], with: hasNamesake ? texts[columns[1]] : undefined };
}

/**
 * @param {PageFile} file
 * @param {number} field A position in its fields.
 * @param {number} offset How many lines below the field's first the line is.
 */
export function fieldTarget(file, field, offset = 0) {
  const [, , resource, path] = file.fields[field];
  return { file: texts[file.path], resource: resource === file.path ? "" : texts[resource], field: paths[path], offset };
}

/**
 * The target of a link as the first reports wrote them: `#matrix/0`, `#file/3/12` or `#search/words`.
 * @param {string} hash
 * @returns {Target | undefined}
 */
export function positionalTarget(hash) {
  const [, kind, word, line] = hash.match(/^#(matrix|file|search)\/([^/]*)\/?(.*)$/) ?? [];
  const at = Number(word);
  if (kind === "search") return { search: new URLSearchParams(`q=${word}`).get("q") ?? "" };
  if (kind === "matrix") return matrices[at] ? matrixTarget(matrices[at]) : {};
  if (kind === "file") return files[at] ? { file: texts[files[at].path], line } : {};
  return undefined;
}
