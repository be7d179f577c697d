// The map page: pointer, keyboard and legend on top of the plot.

import { Plot, traceShape } from "./map_plot.js";

const root = document.querySelector("[data-map]");
const part = (name) => root.querySelector(`[data-map-${name}]`);
const canvas = part("canvas");
const tip = part("tip");
const number = new Intl.NumberFormat("en");

async function fetchFrom(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response;
}

function readColours() {
  const swatches = [...part("palette").children].map((swatch) => getComputedStyle(swatch).color);
  const [grey, accent, surface, text, ...series] = swatches;
  return { grey, accent, surface, text, series, font: getComputedStyle(root).fontFamily };
}

function paint(plot) {
  plot.colours = readColours();
  for (const key of root.querySelectorAll("canvas[data-shape]")) {
    const context = key.getContext("2d");
    context.reset();
    context.fillStyle = plot.colours.text;
    traceShape(context, Number(key.dataset.shape), key.width / 2, key.height / 2, key.width / 3.2);
    context.fill();
  }
  plot.redraw();
}

function select(plot, data, points) {
  plot.selected.fill(0);
  for (const point of points) plot.selected[point] = 1;
  const wrong = points.filter((point) => data.wrong[point]).length;
  const rows = `${number.format(points.length)} ${points.length === 1 ? "row" : "rows"} selected`;
  part("count").textContent = points.length ? rows + (data.labelled ? `, ${number.format(wrong)} wrong` : "") : "";
  part("rows").value = points.map((point) => data.row[point]).join(",");
  part("selection").hidden = !points.length;
  plot.redraw();
  // The points come worst first, so the head of a selection is what is worth reading.
  const worst = points.slice(0, 10).map((point) => data.row[point]);
  if (worst.length) window.htmx.ajax("GET", `${root.dataset.rowsUrl}?rows=${worst.join(",")}`, part("preview"));
}

const tips = new Map();

function hover(plot, data, point) {
  if (point === plot.hovered) return;
  plot.hovered = point;
  plot.redraw();
  tip.hidden = true;
  if (point < 0) return;
  // The wait keeps a sweep across the map from asking for every row on the way.
  setTimeout(async () => {
    if (point !== plot.hovered) return;
    if (!tips.has(point)) {
      const html = await fetchFrom(`${root.dataset.rowsUrl}?tip=1&rows=${data.row[point]}`).then(
        (response) => response.text(),
        () => null,
      );
      if (html === null) return;
      tips.set(point, html);
    }
    if (point !== plot.hovered) return;
    tip.innerHTML = tips.get(point); // rendered and escaped by the server
    tip.hidden = false;
    const place = (at, size, room) => `${Math.max(0, at + size + 16 > room ? at - size - 14 : at + 14)}px`;
    tip.style.left = place(plot.screenX[point], tip.offsetWidth, canvas.clientWidth);
    tip.style.top = place(plot.screenY[point], tip.offsetHeight, canvas.clientHeight);
  }, 40);
}

function listenToPointer(plot, data) {
  let drag = null;
  const at = (event) => ({ x: event.offsetX, y: event.offsetY });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    const lasso = event.shiftKey || root.querySelector("[name=tool]:checked").value === "lasso";
    drag = { lasso, start: at(event), last: at(event), moved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    const { x, y } = at(event);
    if (!drag) return hover(plot, data, plot.nearest(x, y, 12));
    const step = (from) => Math.hypot(x - from.x, y - from.y);
    drag.moved ||= step(drag.start) > 4;
    if (!drag.moved || (drag.lasso && step(drag.last) < 4)) return;
    hover(plot, data, -1);
    if (drag.lasso) plot.lasso.push(...(plot.lasso.length ? [] : [drag.start]), { x, y });
    else plot.pan(x - drag.last.x, y - drag.last.y);
    drag.last = { x, y };
    plot.redraw();
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag?.lasso && drag.moved) select(plot, data, plot.within(plot.lasso));
    else if (drag && !drag.moved) {
      const point = plot.nearest(event.offsetX, event.offsetY, 18);
      select(plot, data, point < 0 ? [] : [point]);
      hover(plot, data, point);
    }
  });
  canvas.addEventListener("lostpointercapture", () => {
    [drag, plot.lasso] = [null, []];
    plot.redraw();
  });
  canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hover(plot, data, -1));
  canvas.addEventListener(
    "wheel",
    (event) => {
      // Fully zoomed out, scrolling down belongs to the page.
      if (plot.view.zoom === 1 && event.deltaY > 0) return;
      event.preventDefault();
      hover(plot, data, -1);
      plot.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
    },
    { passive: false },
  );
}

function listenToControls(plot, data) {
  const view = () => {
    const [x, y] = [canvas.clientWidth, canvas.clientHeight];
    return [{ x: 0, y: 0 }, { x, y: 0 }, { x, y }, { x: 0, y }];
  };
  const commands = {
    "+": () => plot.zoom(1.6),
    "=": () => plot.zoom(1.6),
    "-": () => plot.zoom(1 / 1.6),
    0: () => plot.reset(),
    ArrowLeft: () => plot.pan(60, 0),
    ArrowRight: () => plot.pan(-60, 0),
    ArrowUp: () => plot.pan(0, 60),
    ArrowDown: () => plot.pan(0, -60),
    Enter: () => select(plot, data, plot.within(view())),
    Escape: () => select(plot, data, []),
  };
  canvas.addEventListener("keydown", (event) => {
    if (!commands[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    hover(plot, data, -1);
    commands[event.key]();
  });
  for (const button of root.querySelectorAll("[data-map-key]")) {
    button.addEventListener("click", commands[button.dataset.mapKey]);
  }
  for (const button of root.querySelectorAll("[data-cluster]")) {
    const cluster = data.clusters.findIndex(({ id }) => id === Number(button.dataset.cluster));
    const focus = (index) => () => {
      plot.focus = index;
      plot.redraw();
    };
    for (const name of ["pointerenter", "focus"]) button.addEventListener(name, focus(cluster));
    for (const name of ["pointerleave", "blur"]) button.addEventListener(name, focus(-1));
    button.addEventListener("click", () => select(plot, data, plot.members[cluster] ?? []));
  }
}

try {
  const data = await (await fetchFrom(root.dataset.map)).json();
  const plot = new Plot(canvas, data, data.clusters.map(({ name }) => name));
  paint(plot);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => paint(plot));
  new MutationObserver(() => paint(plot)).observe(document.documentElement, { attributes: true });
  listenToPointer(plot, data);
  listenToControls(plot, data);
  part("status").hidden = true;
} catch (error) {
  part("status").textContent = `The map could not be loaded (${error.message}). Reload the page to try again.`;
}
