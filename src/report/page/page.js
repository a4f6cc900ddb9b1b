// Draws the report. Text from files and commits goes into text nodes only, by way of `make`.

/**
 * These are the types of data.rs.
 * @typedef {number} TextId A position in `Data.texts`.
 * @typedef {[id: string, author: TextId, date: TextId, time: number, summary: TextId]} Commit
 * @typedef {[commit: number, value: TextId]} State
 * @typedef {[first: number, last: number, resource: TextId, path: TextId, marks: number, note: TextId, states: State[]]} Field
 * @typedef {{path: TextId, group: TextId, lines: TextId[], fields: Field[]}} PageFile
 * @typedef {[value: TextId, marks: number, note: TextId, file: TextId, line: number]} Cell
 * @typedef {{columns: TextId[], rows: [resource: TextId, path: TextId, cells: Cell[]][]}} Matrix
 * @typedef {{title: string, head: string | null, made: number, texts: string[], commits: Commit[],
 *   files: PageFile[], matrices: Matrix[]}} Data
 */

/** The names of the low bits of `marks`, the lowest first. Each is drawn as a badge. */
const MARKS = ["override", "pin", "withheld"];
const ALL_BADGES = 0b111;
/** The bit of `marks` that says that a cell's value is not the first column's. */
const DIFFERS = 0b1000;
/** The height of a file's line, in pixels. page.css has the same. */
const LINE_HEIGHT = 20;
/** How much of a matrix or of a search is drawn before the user asks for more. */
const CELLS_PER_BATCH = 6000;
const HITS_PER_BATCH = 200;
/** How many lines are drawn above and below those in sight. */
const SPARE_LINES = 20;
const SECONDS_PER_DAY = 86400;
/** The ages of commits that get a colour each. @type {[name: string, days: number][]} */
const AGES = [["a week", 7], ["a month", 31], ["3 months", 92], ["a year", 366], ["3 years", 1096], ["older", Infinity]];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");
const { texts, commits, files, matrices } = data;
const [view, panel, contents] = ["view", "history", "contents"].map(byId);
const search = /** @type {HTMLInputElement} */ (byId("search"));
const filesByPath = new Map(files.map((file, at) => [file.path, at]));

/**
 * Makes an element. A child that is a string becomes a text node, and is never read as HTML.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} label @param {() => void} act */
function button(label, act) {
  const element = make("button", { type: "button" }, label);
  element.addEventListener("click", act);
  return element;
}

/** A path that may wrap before a dot or a bracket. @param {TextId} path */
const wrappablePath = (path) => texts[path].split(/(?=[.[])/).flatMap((part) => [part, make("wbr", {})]);

/** @param {number} marks */
const badges = (marks) =>
  MARKS.filter((_, bit) => marks & (1 << bit)).map((name) => make("span", { class: `mark ${name}` }, name));

/** The id, date and author of a commit. @param {number} commit */
function describeCommit(commit) {
  const [id, author, date] = commits[commit];
  return `${id} ${texts[date]} ${texts[author]}`;
}

/** @param {number} number @param {string} noun */
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** The commit that gave a field its value, or deleted it. @param {Field} field */
const newestCommit = ([, , , , , , [[commit]]]) => commit;

/** @param {number} commit */
function summaryOf(commit) {
  const [, , , , summary] = commits[commit];
  return texts[summary];
}

/** In seconds since 1970. @param {number} commit */
function timeOf(commit) {
  const [, , , time] = commits[commit];
  return time;
}

/** The part of the side panel that lists a field's values, the newest first. @param {Field} field */
function historySection([, , resource, path, marks, note, states]) {
  const items = states.map(([commit, value]) =>
    make("li", {}, make("code", {}, texts[value]), make("p", { class: "soft" }, describeCommit(commit)),
      make("p", {}, summaryOf(commit))));
  return make("section", {}, make("p", { class: "soft" }, texts[resource]), make("h3", {}, ...wrappablePath(path)),
    make("p", {}, ...badges(marks), texts[note]), make("ol", {}, ...items));
}

/** @param {HTMLElement[]} parts */
function showPanel(parts) {
  panel.replaceChildren(button("Close", closePanel), ...parts);
  panel.hidden = false;
  panel.scrollTop = 0;
}

function closePanel() {
  if (panel.contains(document.activeElement)) focusView();
  panel.hidden = true;
}

function focusView() {
  /** @type {HTMLElement | null} */ (view.querySelector('[tabindex="0"], .hit'))?.focus({ preventScroll: true });
}

/**
 * Draws items in batches, with a button for the next.
 * @param {HTMLElement} holder Where the button goes.
 * @param {number} total
 * @param {number} batch
 * @param {(at: number) => void} draw
 */
function inBatches(holder, total, batch, draw) {
  let drawn = 0;
  const more = button("", () => {
    for (const end = Math.min(drawn + batch, total); drawn < end; drawn++) draw(drawn);
    more.textContent = `Show more (${total - drawn} left)`;
    more.hidden = drawn === total;
  });
  more.className = "more";
  holder.append(more);
  more.click();
}

/** Shows a matrix, with a filter that keeps either the columns or the rows that it matches. @param {number} at */
function showMatrix(at) {
  const filter = /** @type {HTMLInputElement} */ (
    make("input", { type: "search", "aria-label": "Filter", placeholder: "Filter fields or variants" }));
  const onlyMarked = /** @type {HTMLInputElement} */ (make("input", { type: "checkbox" }));
  const [scroll, heading] = [make("div", { class: "scroll" }), make("h2", {})];
  const draw = () => {
    const { columns, rows } = matrices[at];
    const matches = (/** @type {TextId} */ text) => texts[text].toLowerCase().includes(filter.value.trim().toLowerCase());
    const filtersColumns = columns.slice(1).some(matches);
    const kept = [...columns.keys()].filter((column) => column === 0 || !filtersColumns || matches(columns[column]));
    const wantedMarks = onlyMarked.checked ? ALL_BADGES : ALL_BADGES | DIFFERS;
    const isWanted = (/** @type {Cell} */ [, marks]) => marks & wantedMarks;
    const shown = rows.filter(([resource, path, cells]) =>
      (filtersColumns || matches(resource) || matches(path)) && kept.some((column) => isWanted(cells[column])));
    heading.textContent = `${count(shown.length, "field")} across ${count(kept.length, "column")}`;
    drawMatrix(scroll, { columns: kept.map((column) => columns[column]),
      rows: shown.map(([resource, path, cells]) => [resource, path, kept.map((column) => cells[column])]) });
  };
  for (const input of [filter, onlyMarked]) input.addEventListener("input", draw);
  const only = make("label", {}, onlyMarked, " Only ", ...badges(ALL_BADGES));
  view.replaceChildren(make("div", { class: "bar" }, heading, only, filter), scroll);
  draw();
}

/** Draws a table whose cells the arrow keys move between. @param {HTMLElement} scroll @param {Matrix} matrix */
function drawMatrix(scroll, { columns, rows }) {
  const heads = ["Field", ...columns.map((name) => texts[name])].map((name) => make("th", { scope: "col" }, name));
  const table = make("table", { role: "grid", "aria-label": "Fields that differ" }, make("thead", {}, make("tr", {}, ...heads)));
  /** @type {HTMLElement[][]} */
  const grid = [];
  let [row, column] = [0, 0];
  /** @param {number} toRow @param {number} toColumn */
  const move = (toRow, toColumn) => {
    if (!grid[toRow]?.[toColumn]) return;
    grid[row][column].tabIndex = -1;
    [row, column] = [toRow, toColumn];
    grid[row][column].tabIndex = 0;
    grid[row][column].focus();
  };
  const open = () => {
    const [, path, cells] = rows[row];
    showPanel(cellSections(columns[column], path, cells[column]));
  };
  scroll.replaceChildren(table);
  inBatches(scroll, rows.length, Math.ceil(CELLS_PER_BATCH / (columns.length + 4)), (at) => {
    const [resource, path, cells] = rows[at];
    if (rows[at - 1]?.[0] !== resource) {
      const name = make("th", { scope: "rowgroup", colspan: columns.length + 1 }, make("span", {}, texts[resource]));
      table.append(make("tbody", {}, make("tr", {}, name)));
    }
    grid.push(cells.map(([value, marks], position) => {
      const cell = make("td", { class: marks & DIFFERS ? "differs" : "", tabindex: at + position ? -1 : 0 },
        value ? texts[value] : make("i", {}, "absent"), make("div", {}, ...badges(marks)));
      cell.addEventListener("click", () => {
        move(at, position);
        open();
      });
      return cell;
    }));
    table.lastElementChild?.append(make("tr", {}, make("th", { scope: "row" }, ...wrappablePath(path)), ...grid[at]));
  });
  table.addEventListener("keydown", (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    if (step) move(row + step[0], column + step[1]);
    if (!step || !panel.hidden) open();
  });
}

/**
 * The side panel for a cell of a matrix: where its value is, its notes, and the history of its fields.
 * @param {TextId} column
 * @param {TextId} path
 * @param {Cell} cell
 */
function cellSections(column, path, [value, , note, file, line]) {
  const at = filesByPath.get(file);
  const onLine = at === undefined ? [] : files[at].fields.filter(([first]) => first === line);
  const atPath = onLine.filter(([, , , fieldPath]) => fieldPath === path);
  const fields = atPath.length ? atPath : onLine;
  const link = at === undefined ? "" : make("a", { href: `#file/${at}/${line}` }, `${texts[file]}:${line}`);
  const pathAndValue = fields.length ? [] : [make("h3", {}, ...wrappablePath(path)), make("code", {}, texts[value] || "(absent)")];
  const fieldNotes = fields.map(([, , , , , fieldNote]) => texts[fieldNote]).join();
  const otherNotes = make("p", {}, texts[note].split("; ").filter((part) => !fieldNotes.includes(part)).join("; "));
  return [make("section", {}, make("h2", {}, texts[column]), link, ...pathAndValue, otherNotes), ...fields.map(historySection)];
}

/**
 * A file's lines, and then a line for each deleted field. Each comes with its fields, the newest first.
 * @param {PageFile} file
 */
function rowsOf(file) {
  const rows = file.lines.map((line) => ({ text: texts[line], fields: /** @type {Field[]} */ ([]) }));
  for (const field of file.fields) {
    const [first, , resource, path] = field;
    if (!first) rows.push({ text: `(deleted) ${texts[path]}  of ${texts[resource]}`, fields: [field] });
    else rows[first - 1]?.fields.push(field);
  }
  // The lines of a long text belong to its field, up to the first that has a field of its own.
  for (const field of file.fields) {
    const [first, last] = field;
    for (let line = first; line < last && rows[line]?.fields.length === 0; line++) rows[line].fields.push(field);
  }
  for (const { fields } of rows) fields.sort((a, b) => timeOf(newestCommit(b)) - timeOf(newestCommit(a)));
  return rows;
}

/**
 * Shows a file with its blame. Only the lines in sight are drawn.
 * @param {number} at
 * @param {number} line The line to choose, from 1, or 0 for none.
 */
function showFile(at, line) {
  const [file, rows] = [files[at], rowsOf(files[at])];
  const sheet = make("div", { class: "sheet", style: `height: ${rows.length * LINE_HEIGHT}px` });
  const scroll = make("div", { class: "scroll", tabindex: 0, role: "listbox", "aria-label": texts[file.path] }, sheet);
  let chosen = line - 1;
  /** @param {number} row */
  const drawRow = (row) => {
    const [field] = rows[row].fields;
    const commit = field ? newestCommit(field) : undefined;
    const age = commit === undefined ? "" : AGES.findIndex(([, days]) => data.made - timeOf(commit) < days * SECONDS_PER_DAY);
    const who = commit === undefined ? make("span", { class: "who" })
      : make("span", { class: `who age-${age}`, title: summaryOf(commit) }, describeCommit(commit));
    const attributes = { class: "line", id: `line-${row + 1}`, role: "option", "aria-selected": String(row === chosen) };
    return make("div", { ...attributes, style: `top: ${row * LINE_HEIGHT}px` }, who,
      make("span", { class: "number" }, row < file.lines.length ? String(row + 1) : ""), rows[row].text,
      ...badges(rows[row].fields.reduce((all, [, , , , marks]) => all | marks, 0)));
  };
  const draw = () => {
    const first = Math.max(0, Math.floor(scroll.scrollTop / LINE_HEIGHT) - SPARE_LINES);
    const length = Math.min(rows.length - first, Math.ceil(innerHeight / LINE_HEIGHT) + 2 * SPARE_LINES);
    sheet.replaceChildren(...Array.from({ length }, (_, offset) => drawRow(first + offset)));
  };
  /** Chooses a row and scrolls to it. @param {number} row @param {boolean} opens Whether to show its history. */
  const choose = (row, opens) => {
    chosen = Math.max(0, Math.min(rows.length - 1, row));
    const parts = rows[chosen]?.fields.slice(0, HITS_PER_BATCH).map(historySection) ?? [];
    if (opens) showPanel(parts.length ? parts : [make("p", { class: "soft" }, "No field has its value on this line.")]);
    scroll.scrollTop = Math.min(Math.max(scroll.scrollTop, (chosen + 2) * LINE_HEIGHT - scroll.clientHeight), chosen * LINE_HEIGHT);
    scroll.setAttribute("aria-activedescendant", `line-${chosen + 1}`);
    history.replaceState(null, "", `#file/${at}/${chosen + 1}`);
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
  const ages = make("span", { class: "ages" }, "Set within ", ...AGES.map(([name], age) => make("span", { class: `age-${age}` }, name)));
  view.replaceChildren(make("div", { class: "bar" }, make("h2", {}, texts[file.path]), ages), scroll);
  scroll.scrollTop = chosen * LINE_HEIGHT - scroll.clientHeight / 3;
  if (line) choose(chosen, true);
  else draw();
}

/** @type {string[] | undefined} */
let lowerCaseTexts;

/**
 * The fields that have each word of the query in their file, resource, path, value or commit. Deleted ones come last.
 * @param {string} query
 */
function findFields(query) {
  const all = (lowerCaseTexts ??= texts.map((text) => text.toLowerCase()));
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    const inText = all.map((text) => text.includes(word));
    return { inText, inCommit: commits.map(([id, author, , , summary]) => id.includes(word) || inText[author] || inText[summary]) };
  });
  /** @type {[file: number, line: number, field: Field][]} */
  const hits = [];
  files.forEach((file, at) => {
    let lastRow = file.lines.length;
    for (const field of file.fields) {
      const [first, last, resource, path, , , [[commit, value]]] = field;
      let line = first || ++lastRow;
      const isHit = words.every(({ inText, inCommit }) => {
        if (inText[path] || inText[value] || inText[resource] || inText[file.path] || inCommit[commit]) return true;
        const within = last > first ? file.lines.slice(first, last).findIndex((text) => inText[text]) : -1;
        if (within >= 0) line = first + within + 1;
        return within >= 0;
      });
      if (isHit) hits.push([at, line, field]);
    }
  });
  const isDeleted = (/** @type {Field} */ [first]) => Number(!first);
  return hits.sort(([, , a], [, , b]) => isDeleted(a) - isDeleted(b));
}

/** @param {string} query */
function showSearch(query) {
  const hits = findFields(query);
  const list = make("div", {});
  const scroll = make("div", { class: "scroll" }, list);
  inBatches(scroll, hits.length, HITS_PER_BATCH, (position) => {
    const [at, line, [, , resource, path, marks, , [[commit, value]]]] = hits[position];
    list.append(make("a", { class: "hit", href: `#file/${at}/${line}` }, make("code", {}, `${texts[path]}: `, make("b", {}, texts[value]), " "),
      ...badges(marks), make("p", { class: "soft" }, `${texts[files[at].path]} · ${texts[resource]} · ${describeCommit(commit)}`)));
  });
  view.replaceChildren(make("div", { class: "bar" }, make("h2", { role: "status" }, `${count(hits.length, "field")} found`)), scroll);
}

/** Draws the links to the matrices and to the files, which are grouped by unit. */
function drawContents() {
  /** @type {Map<TextId, HTMLDetailsElement>} */
  const groups = new Map();
  if (matrices.length) contents.append(make("h2", {}, "Differences"));
  matrices.forEach(({ columns }, at) =>
    contents.append(make("a", { href: `#matrix/${at}` }, `${texts[columns[0]]} and ${count(columns.length - 1, "variant")}`)));
  contents.append(make("h2", {}, "Files"));
  files.forEach(({ path, group }, at) => {
    const details = groups.get(group) ?? /** @type {HTMLDetailsElement} */ (make("details", {}, make("summary", {}, texts[group])));
    if (!groups.has(group)) contents.append(details);
    groups.set(group, details);
    details.open = files.length <= 30;
    details.append(make("a", { href: `#file/${at}`, title: texts[path] }, texts[path].slice(texts[group] === "." ? 0 : texts[group].length + 1)));
  });
}

/** Shows what the URL names: `#matrix/0`, `#file/3/12` or `#search/words`. */
function showLocation() {
  const [kind, word, line] = (location.hash || (matrices.length ? "#matrix/0" : "#file/0")).slice(1).split("/");
  const at = Number(word);
  panel.hidden = true;
  contents.querySelector("[aria-current]")?.removeAttribute("aria-current");
  if (kind === "search") return showSearch((search.value = new URLSearchParams(`q=${word}`).get("q") ?? ""));
  search.value = "";
  if (kind === "matrix" && matrices[at]) showMatrix(at);
  else if (kind === "file" && files[at]) showFile(at, Number(line) || 0);
  else return view.replaceChildren(make("p", { class: "bar" }, "There is no configuration here."));
  const link = contents.querySelector(`a[href="#${kind}/${at}"]`);
  link?.setAttribute("aria-current", "page");
  link?.closest("details")?.setAttribute("open", "");
  link?.scrollIntoView({ block: "nearest" });
}

const made = new Date(data.made * 1000).toISOString().slice(0, 10);
document.title = `${data.title}: configuration report`;
byId("title").append(data.title, make("span", { class: "soft" }, data.head ? ` at ${data.head}, ${made}` : ` ${made}`));
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
search.addEventListener("input", () => {
  const address = search.value.trim() ? `#search/${encodeURIComponent(search.value)}` : "#";
  history[location.hash.startsWith("#search") ? "replaceState" : "pushState"](null, "", address);
  showLocation();
});
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  focusView();
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePanel();
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.select();
});
addEventListener("hashchange", () => {
  showLocation();
  focusView();
});
drawContents();
showLocation();
