// Makes elements. Text from files and commits goes into text nodes only, by way of `make`.

import { MARKS, paths } from "./data.js";

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
export const view = byId("view");

/**
 * Makes an element. A child that is a string becomes a text node, and is never read as HTML.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} label @param {() => void} act */
export function button(label, act) {
  const element = make("button", { type: "button" }, label);
  element.addEventListener("click", act);
  return element;
}

/** A path that may wrap before a dot or a bracket. @param {number} path */
export const wrappablePath = (path) => paths[path].split(/(?=[.[])/).flatMap((part) => [part, make("wbr", {})]);

/** @param {number} marks */
export const badges = (marks) =>
  MARKS.filter((_, bit) => marks & (1 << bit)).map((name) => make("span", { class: `mark ${name}` }, name));

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Says something above the view, until another view is shown. @param {string} message */
export function notify(message) {
  view.prepend(make("p", { class: "notice", role: "alert" }, message));
}

export function focusView() {
  /** @type {HTMLElement | null} */ (view.querySelector('[tabindex="0"], .hit'))?.focus({ preventScroll: true });
}

/**
 * Draws items in batches, with a button for the next.
 * @param {HTMLElement} holder Where the button goes.
 * @param {number} total
 * @param {number} batch
 * @param {(at: number) => void} draw
 * @returns {(at: number) => void} Draws batches until an item is drawn.
 */
export function inBatches(holder, total, batch, draw) {
  let drawn = 0;
  const drawBatch = () => {
    for (const end = Math.min(drawn + batch, total); drawn < end; drawn++) draw(drawn);
    more.textContent = `Show more (${total - drawn} left)`;
    if (drawn === total) more.remove();
  };
  const more = button("", drawBatch);
  more.className = "more";
  holder.append(more);
  drawBatch();
  return (at) => {
    while (drawn <= at && drawn < total) drawBatch();
  };
}
