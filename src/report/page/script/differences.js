// The Differences view: a matrix of the fields that differ between some directories.

import { ALL_BADGES, DIFFERS, files, matrices, paths, texts } from "./data.js";
import { badges, count, inBatches, make, notify, view, wrappablePath } from "./elements.js";
import { fieldTarget, linkTo, matrixTarget, remember } from "./links.js";
import { fieldSections, panel, showPanel } from "./panel.js";
import { briefValue, fullValue, inRow } from "./values.js";
/** @import {Cell, Matrix, MatrixRow} from "./data.js" */

/** How much of a matrix is drawn before the user asks for more. */
const CELLS_PER_BATCH = 6000;

/** The matrix that a link names. If its upstream has another name now, it is found by a variant. @param {URLSearchParams} link */
export function findMatrix(link) {
  const variant = link.get("column") ?? link.get("with");
  const hasVariant = (/** @type {Matrix} */ { columns }) => columns.some((column) => texts[column] === variant);
  const named = matrices.filter(({ columns }) => texts[columns[0]] === link.get("differences"));
  return named.find(hasVariant) ?? matrices.find(hasVariant) ?? named[0];
}

/** The rows that have a resource and a path. Few names fit more than one. @param {Matrix} matrix @param {string} resource @param {string} path */
const rowsNamed = ({ rows }, resource, path) =>
  rows.filter(([rowResource, rowPath]) => texts[rowResource] === resource && paths[rowPath] === path);

/** @param {Matrix} matrix @param {MatrixRow} row @param {number} column */
function cellTarget(matrix, row, column) {
  const [resource, path, , file] = row;
  const namesakes = rowsNamed(matrix, texts[resource], paths[path]);
  const inFile = namesakes.filter(([, , , otherFile]) => otherFile === file);
  return { column: texts[matrix.columns[column]], resource: texts[resource], field: paths[path],
    in: inFile.length < namesakes.length ? texts[file] : "", skip: inFile.indexOf(row) };
}

/** @param {Matrix} matrix @param {URLSearchParams} link @returns {MatrixRow | undefined} */
function findMatrixRow(matrix, link) {
  const namesakes = rowsNamed(matrix, link.get("resource") ?? "", link.get("field") ?? "");
  return namesakes.filter(([, , , file]) => !link.has("in") || texts[file] === link.get("in"))[Number(link.get("skip"))];
}

/**
 * The rows and the columns that a filter keeps. It keeps the columns that it matches, or if there are none, the rows.
 * @param {Matrix} matrix
 * @param {string} filter
 * @param {number} wantedMarks A row is kept only if one of its cells has one of these.
 */
function filterMatrix({ columns, rows }, filter, wantedMarks) {
  const wanted = filter.trim().toLowerCase();
  const matches = (/** @type {string} */ text) => text.toLowerCase().includes(wanted);
  const filtersColumns = columns.slice(1).some((name) => matches(texts[name]));
  const kept = [...columns.keys()].filter((column) => column === 0 || !filtersColumns || matches(texts[columns[column]]));
  const isWanted = (/** @type {Cell} */ [, marks]) => marks & wantedMarks;
  const shown = rows.filter(([resource, path, cells]) =>
    (filtersColumns || matches(texts[resource]) || matches(paths[path])) && kept.some((column) => isWanted(cells[column])));
  return { rows: shown, columns: kept };
}

/** Shows a matrix, with the filter and the cell that a link names. @param {Matrix} matrix @param {URLSearchParams} link */
export function showMatrix(matrix, link) {
  const filter = /** @type {HTMLInputElement} */ (
    make("input", { type: "search", "aria-label": "Filter", placeholder: "Filter fields or variants" }));
  const onlyMarked = /** @type {HTMLInputElement} */ (make("input", { type: "checkbox" }));
  filter.value = link.get("filter") ?? "";
  onlyMarked.checked = link.has("only");
  const [scroll, heading] = [make("div", { class: "scroll" }), make("h2", {})];
  const tableTarget = () => ({ ...matrixTarget(matrix), filter: filter.value, only: onlyMarked.checked ? "marked" : "" });
  /** @param {MatrixRow} row @param {number} column */
  const open = (row, column) => {
    showPanel(cellSections(matrix, row, column), () => remember(tableTarget()));
    remember({ ...tableTarget(), ...cellTarget(matrix, row, column) });
  };
  const draw = () => {
    const kept = filterMatrix(matrix, filter.value, onlyMarked.checked ? ALL_BADGES : ALL_BADGES | DIFFERS);
    heading.textContent = `${count(kept.rows.length, "field")} across ${count(kept.columns.length, "column")}`;
    return drawMatrix(scroll, matrix, kept, open);
  };
  for (const input of [filter, onlyMarked]) {
    input.addEventListener("input", () => {
      panel.hidden = true;
      remember(tableTarget());
      draw();
    });
  }
  const only = make("label", {}, onlyMarked, " Only ", ...badges(ALL_BADGES));
  view.replaceChildren(make("div", { class: "bar" }, heading, only, filter), scroll);
  // The panel takes room from the table, and so does a smaller window.
  new ResizeObserver(() => revealCell(scroll)).observe(scroll);
  const openCell = draw();
  if (!link.has("field")) return;

  const row = findMatrixRow(matrix, link);
  const column = matrix.columns.findIndex((name) => texts[name] === link.get("column"));
  if (row && openCell(row, column)) return;
  if (row && column >= 0) {
    [filter.value, onlyMarked.checked] = ["", false];
    if (draw()(row, column)) return;
  }
  notify(`This report has no difference at ${link.get("field")} of ${link.get("resource")} in ${link.get("column")}.`);
}

/** Scrolls the chosen cell out from under the fixed header and first column. Its start wins if it is too large. @param {HTMLElement} scroll */
function revealCell(scroll) {
  const cell = scroll.querySelector('td[aria-selected="true"]')?.getBoundingClientRect();
  const corner = scroll.querySelector("thead th")?.getBoundingClientRect();
  if (!cell || !corner) return;
  const { left, top } = scroll.getBoundingClientRect();
  const [pastRight, pastBottom] = [cell.right - left - scroll.clientWidth, cell.bottom - top - scroll.clientHeight];
  scroll.scrollBy(Math.min(cell.left - corner.right, Math.max(0, pastRight)), Math.min(cell.top - corner.bottom, Math.max(0, pastBottom)));
}

/**
 * Draws a table whose cells the arrow keys move between.
 * @param {HTMLElement} scroll
 * @param {Matrix} matrix
 * @param {{rows: MatrixRow[], columns: number[]}} kept
 * @param {(row: MatrixRow, column: number) => void} open Shows a cell's history.
 * @returns {(row: MatrixRow, column: number) => boolean} Chooses and opens a cell, and says whether the table has it.
 */
function drawMatrix(scroll, matrix, { rows, columns }, open) {
  const heads = ["Field", ...columns.map((column) => texts[matrix.columns[column]])].map((name) => make("th", { scope: "col" }, name));
  const table = make("table", { role: "grid", "aria-label": "Fields that differ" }, make("thead", {}, make("tr", {}, ...heads)));
  /** @type {HTMLElement[][]} */
  const grid = [];
  let [row, column] = [0, 0];
  /** @param {number} toRow @param {number} toColumn @param {boolean} opens Whether to show the cell's history. */
  const choose = (toRow, toColumn, opens) => {
    drawUpTo(toRow);
    if (!grid[toRow]?.[toColumn]) return false;
    grid[row][column].tabIndex = -1;
    grid[row][column].removeAttribute("aria-selected");
    [row, column] = [toRow, toColumn];
    grid[row][column].tabIndex = 0;
    grid[row][column].setAttribute("aria-selected", "true");
    grid[row][column].focus({ preventScroll: true });
    if (opens) open(rows[row], columns[column]);
    revealCell(scroll);
    return true;
  };
  scroll.replaceChildren(table);
  const drawUpTo = inBatches(scroll, rows.length, Math.ceil(CELLS_PER_BATCH / (columns.length + 4)), (at) => {
    const [resource, path, cells, file] = rows[at];
    const [previousResource, , , previousFile] = rows[at - 1] ?? [];
    if (previousResource !== resource || previousFile !== file) {
      const where = texts[resource].startsWith(texts[file]) ? "" : make("span", { class: "soft" }, ` ${texts[file]}`);
      const name = make("th", { scope: "rowgroup", colspan: columns.length + 1 }, make("span", {}, texts[resource], where));
      table.append(make("tbody", {}, make("tr", {}, name)));
    }
    grid.push(columns.map((kept, position) => {
      const [value, marks] = cells[kept];
      const cell = make("td", { class: marks & DIFFERS ? "differs" : "", tabindex: at + position ? -1 : 0 },
        ...briefValue(value), make("div", {}, ...badges(marks)));
      cell.addEventListener("click", () => choose(at, position, true));
      return cell;
    }));
    table.lastElementChild?.append(make("tr", {}, make("th", { scope: "row" }, ...wrappablePath(path)), ...grid[at]));
  });
  table.addEventListener("keyup", (event) => event.key === "Tab" && choose(row, column, false));
  table.addEventListener("keydown", (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], Enter: [0, 0] }[event.key];
    // Alt with an arrow is the browser's way back.
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(row + step[0], column + step[1], event.key === "Enter" || !panel.hidden);
  });
  return (wantedRow, wantedColumn) => choose(rows.indexOf(wantedRow), columns.indexOf(wantedColumn), true);
}

/**
 * The panel for a cell: where its value is, how that differs from the row's first, and the history of its fields.
 * @param {Matrix} matrix
 * @param {MatrixRow} row
 * @param {number} column
 */
function cellSections(matrix, [, path, cells], column) {
  const [value, , note, filePosition, fields, withheld] = cells[column];
  const file = filePosition === null ? undefined : files[filePosition];
  const head = make("section", {}, make("h2", {}, texts[matrix.columns[column]]));
  if (file && fields.length) {
    const [line] = file.fields[fields[0]];
    head.append(make("a", { href: linkTo(fieldTarget(file, fields[0])) }, texts[file.path] + (line ? `:${line}` : "")));
  } else {
    head.append(make("h3", {}, ...wrappablePath(path)), make("p", {}, texts[note]));
  }
  if (!fields.length || Array.isArray(value)) {
    const first = cells.findIndex(([other]) => other !== null);
    if (Array.isArray(value) && first !== column) head.append(make("p", { class: "soft" }, `Compared with ${texts[matrix.columns[first]]}:`));
    head.append(make("div", { class: "comparison" }, ...fullValue(value, inRow)));
  }
  if (value === null && file && !fields.length) head.append(make("p", { class: "soft" }, "Its history has no value for this field."));
  return [head, ...fieldSections(file, fields, withheld === null ? [] : [withheld])];
}
