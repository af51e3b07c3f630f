import { h } from "./dom.js";

const RING = "M14.25 8a6.25 6.25 0 1 1-12.5 0 6.25 6.25 0 0 1 12.5 0z";

/** Strokes on a grid of 16. */
const PATHS = {
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  back: "M10 3.5 5.5 8l4.5 4.5",
  chevron: "M6 3.5 10.5 8 6 12.5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  close: "M4 4l8 8M12 4l-8 8",
  download: "M8 2.5v8M4.75 7.5 8 10.75l3.25-3.25M2.75 13.5h10.5",
  edit: "M10.5 2.75l2.75 2.75-7.5 7.5-3.25.5.5-3.25zM9 4.25 11.75 7",
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  ok: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  pause: "M5.5 3.5v9M10.5 3.5v9",
  paused: `${RING}M6.5 6v4M9.5 6v4`,
  play: "M4.75 3l8 5-8 5z",
  plus: "M8 3v10M3 8h10",
  remove: "M2.75 4.5h10.5M6.25 4.5v-2h3.5v2M4.25 4.5l.5 9h6.5l.5-9",
  skipped: `${RING}M5.5 8h5`,
  spinner: "M14.25 8A6.25 6.25 0 1 1 8 1.75",
  warning: "M8 2.25l6.25 11H1.75zM8 6.75v2.5M8 11.25v.01",
};

/** @typedef {keyof typeof PATHS} Icon */

/** @param {Icon} name */
export function icon(name) {
  return h(
    `svg.icon.icon-${name}`,
    { viewBox: "0 0 16 16", "aria-hidden": true },
    h("path", { d: PATHS[name] }),
  );
}
