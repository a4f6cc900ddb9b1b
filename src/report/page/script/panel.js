// The panel that shows the history of a cell or of a line.

import { data, describeAbsence, describeCommit, summaryOf, texts, WITHHELD } from "./data.js";
import { badges, button, byId, focusView, inBatches, make, wrappablePath } from "./elements.js";
import { fullValue, inChange, inHistory } from "./values.js";
/** @import {Field, PageFile} from "./data.js" */

const FIELDS_PER_BATCH = 50;

export const panel = byId("history");
let afterClosing = () => {};

/** @param {HTMLElement[]} parts @param {() => void} onClose What to do if the user closes the panel. */
export function showPanel(parts, onClose = () => {}) {
  panel.replaceChildren(button("Close", closePanel), ...parts);
  panel.hidden = false;
  panel.scrollTop = 0;
  afterClosing = onClose;
}

export function closePanel() {
  if (panel.hidden) return;
  if (panel.contains(document.activeElement)) focusView();
  panel.hidden = true;
  afterClosing();
}

/** @param {number} commit */
export const commitLines = (commit) => [make("p", { class: "soft" }, describeCommit(commit)), make("p", {}, summaryOf(commit))];

/** A field's values, the newest first. @param {Field} field */
function historySection(field) {
  const [, , resource, path, marks, note, states] = field;
  const absent = `(${describeAbsence(field)})`;
  const items = states.map(([commit, value]) => make("li", {}, ...fullValue(value, inHistory, absent), ...commitLines(commit)));
  return make("section", {}, make("p", { class: "soft" }, texts[resource]), make("h3", {}, ...wrappablePath(path)),
    make("p", {}, ...badges(marks), texts[note]), make("ol", {}, ...items));
}

/** @param {number} change A position in `data.withheld`. */
function withheldSection(change) {
  const { path, reason, ours, theirs } = data.withheld[change];
  const sides = Object.entries({ ours, theirs }).flatMap(([side, value]) =>
    [make("dt", {}, `${side} is `), make("dd", {}, ...fullValue(value, inChange))]);
  return make("section", { class: "change" }, make("p", {}, ...badges(WITHHELD), ...wrappablePath(path), `: ${texts[reason]}`),
    make("dl", {}, ...sides));
}

/**
 * The withheld changes that are about some fields, and then each field's history.
 * @param {PageFile | undefined} file
 * @param {number[]} fields Positions in its fields.
 * @param {number[]} otherChanges Further positions in `data.withheld`.
 */
export function fieldSections(file, fields, otherChanges = []) {
  const wanted = new Set(fields);
  const changes = (file?.withheld ?? []).filter(([field]) => wanted.has(field)).map(([, change]) => change);
  const withHistory = fields.flatMap((field) => (file ? [file.fields[field]] : [])).filter(([, , , , , , states]) => states.length);
  const list = make("div", {});
  const holder = make("div", {}, list);
  inBatches(holder, withHistory.length, FIELDS_PER_BATCH, (at) => list.append(historySection(withHistory[at])));
  return [...[...new Set([...otherChanges, ...changes])].map(withheldSection), holder];
}
