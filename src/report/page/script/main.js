// Draws the header and the contents, and shows the view that the browser's address names.
//
// mod.rs joins the modules into one script and drops their imports. So each import takes one line and renames nothing,
// and no two modules declare the same name.

import { data, files, matrices, texts, WITHHELD } from "./data.js";
import { findMatrix, showMatrix } from "./differences.js";
import { badges, byId, count, focusView, make, notify, view } from "./elements.js";
import { showFile } from "./files.js";
import { linkTo, matrixTarget, positionalTarget, remember } from "./links.js";
import { closePanel, panel } from "./panel.js";
import { showSearch } from "./search.js";
/** @import {Matrix, PageFile} from "./data.js" */

const [contents, menu] = ["contents", "menu"].map(byId);
const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Map<Matrix | PageFile, HTMLElement>} */
const contentLinks = new Map();

/** Draws the links to the matrices and to the files, which are grouped by unit. */
function drawContents() {
  if (matrices.length) contents.append(make("h2", {}, "Differences"));
  for (const matrix of matrices) {
    const name = `${texts[matrix.columns[0]]} and ${count(matrix.columns.length - 1, "variant")}`;
    contentLinks.set(matrix, contents.appendChild(make("a", { href: linkTo(matrixTarget(matrix)) }, name)));
  }
  contents.append(make("h2", {}, "Files"));
  /** @type {Map<number, HTMLElement>} */
  const groups = new Map();
  const groupsWithWithheld = new Set(files.filter((file) => file.withheld.length).map((file) => file.group));
  for (const file of files) {
    const [path, group] = [texts[file.path], texts[file.group]];
    if (!groups.has(file.group)) {
      const summary = make("summary", {}, `${group} `, ...badges(groupsWithWithheld.has(file.group) ? WITHHELD : 0));
      groups.set(file.group, contents.appendChild(make("details", files.length <= 30 ? { open: "" } : {}, summary)));
    }
    const link = make("a", { href: linkTo({ file: path }), title: path }, ...badges(file.withheld.length ? WITHHELD : 0),
      path.slice(group === "." ? 0 : group.length + 1));
    groups.get(file.group)?.append(link);
    contentLinks.set(file, link);
  }
}

/** Shows a matrix or a file, and marks it in the contents. @param {Matrix | PageFile} shown @param {URLSearchParams} link */
function show(shown, link) {
  if ("columns" in shown) showMatrix(shown, link);
  else showFile(shown, link);
  const entry = contentLinks.get(shown);
  entry?.setAttribute("aria-current", "page");
  entry?.closest("details")?.setAttribute("open", "");
  entry?.scrollIntoView({ block: "nearest" });
}

/** Shows what the browser's address names. If this report lacks that, it says so and shows the first view. */
function showLocation() {
  const positional = positionalTarget(location.hash);
  if (positional) remember(positional);
  const link = new URLSearchParams(location.hash.slice(1));
  panel.hidden = true;
  menu.ariaExpanded = "false";
  contents.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const query = link.get("search") ?? "";
  search.value = query;
  if (query) return showSearch(query);

  const named = link.has("differences") ? findMatrix(link) : files.find((file) => texts[file.path] === link.get("file"));
  const shown = named ?? matrices[0] ?? files[0];
  if (shown) show(shown, named ? link : new URLSearchParams());
  else view.replaceChildren(make("p", { class: "bar" }, "There is no configuration here."));
  if (positional) notify("This link names a view by its position, which may have changed since the link was made.");
  else if (!named && link.has("file")) notify(`This report has no file ${link.get("file")}.`);
  else if (!named && link.has("differences")) notify(`This report has no differences from ${link.get("differences")}.`);
}

const made = new Date(data.made * 1000).toISOString().slice(0, 10);
document.title = `${data.title}: configuration report`;
byId("title").append(data.title, make("span", { class: "soft" }, data.head ? ` at ${data.head}, ${made}` : ` ${made}`));
byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
menu.addEventListener("click", () => {
  menu.ariaExpanded = String(menu.ariaExpanded !== "true");
});
contents.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("a")) menu.ariaExpanded = "false";
});
search.addEventListener("input", () => {
  const wasSearching = location.hash.startsWith("#search");
  history[wasSearching ? "replaceState" : "pushState"](null, "", linkTo({ search: search.value.trim() && search.value }));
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
