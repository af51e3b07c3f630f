// Draws the page whenever the state or the address changes.

import { currentAddress, shownExport } from "./address.js";
import { render } from "./dom.js";
import { nameOf, needsAttention } from "./health.js";
import { page } from "./page.js";
import { changes, state } from "./state.js";
import { loadShownTab, refresh } from "./sync.js";

function title() {
  const troubled = state.listing?.exports.filter(needsAttention).length;
  const shown = currentAddress().id && shownExport();
  return `${troubled ? `(${troubled}) ` : ""}${shown ? `${nameOf(shown)} · ` : ""}Echo Warehouse`;
}

/** Where the keyboard goes when what it was on has gone. */
function focusHeading() {
  const headings = [...document.querySelectorAll("h1")];
  headings.findLast((heading) => heading.checkVisibility())?.focus({ preventScroll: true });
}

function draw() {
  const focused = document.activeElement;
  render(document.body, page());
  document.title = title();
  const lost = document.activeElement === document.body || document.activeElement === focused;
  if (lost && !focused?.checkVisibility()) focusHeading();
}

changes.addEventListener("change", draw);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", () => {
  loadShownTab();
  draw();
});
draw();
refresh();
