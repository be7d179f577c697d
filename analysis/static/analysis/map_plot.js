// Draws the map on a canvas and answers questions about where its points are. It knows nothing of the page.

const MARGIN = 24;
const MOST_ZOOM = 200;
// Above this many grey points in view, shapes are too small to tell apart and too slow to trace, so they are pixels.
const MOST_SHAPES = 6000;
const MOST_NAMES = 12;

const SHAPES = [
  null, // a circle
  [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  [[0, -1.25], [1.2, 0.9], [-1.2, 0.9]],
  [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  [[0, 1.25], [1.2, -0.9], [-1.2, -0.9]],
  [[0, -1.5], [0.45, -0.45], [1.5, 0], [0.45, 0.45], [0, 1.5], [-0.45, 0.45], [-1.5, 0], [-0.45, -0.45]],
];

export function traceShape(context, shape, x, y, radius) {
  const corners = SHAPES[shape];
  if (!corners) {
    context.moveTo(x + radius, y);
    context.arc(x, y, radius, 0, 2 * Math.PI);
    return;
  }
  corners.forEach(([dx, dy], corner) => context[corner ? "lineTo" : "moveTo"](x + dx * radius, y + dy * radius));
  context.closePath();
}

export class Plot {
  /** `points` holds parallel arrays: x and y in [0, 1], shape, and cluster (an index into `names`, or -1). */
  constructor(canvas, points, names) {
    Object.assign(this, { canvas, points, names, context: canvas.getContext("2d") });
    this.count = points.x.length;
    this.screenX = new Float32Array(this.count);
    this.screenY = new Float32Array(this.count);
    this.members = names.map(() => []);
    points.cluster.forEach((cluster, point) => this.members[cluster]?.push(point));
    this.anchors = [];
    this.selected = new Uint8Array(this.count);
    this.hovered = -1;
    this.focus = -1; // the cluster to stand out
    this.lasso = [];
    this.reset();
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  reset() {
    this.view = { zoom: 1, x: 0.5, y: 0.5 };
    this.redraw();
  }

  /** Pixels for one unit of each axis. The map is stretched to use a wide screen. */
  get scale() {
    const width = this.canvas.clientWidth - 2 * MARGIN;
    const height = this.canvas.clientHeight - 2 * MARGIN;
    return [Math.min(width, height * 1.9) * this.view.zoom, Math.min(height, width * 1.5) * this.view.zoom];
  }

  pan(dx, dy) {
    const [scaleX, scaleY] = this.scale;
    this.view.x = Math.min(1, Math.max(0, this.view.x - dx / scaleX));
    this.view.y = Math.min(1, Math.max(0, this.view.y - dy / scaleY));
    this.redraw();
  }

  /** Zooms so that the point under (x, y) stays there. */
  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const before = this.view.zoom;
    this.view.zoom = Math.min(MOST_ZOOM, Math.max(1, before * factor));
    const shift = 1 - this.view.zoom / before;
    this.pan((x - this.canvas.clientWidth / 2) * shift, (y - this.canvas.clientHeight / 2) * shift);
  }

  /** The point nearest (x, y) within `reach` pixels, or -1. A clustered point wins over a slightly nearer grey one. */
  nearest(x, y, reach) {
    if (this.frame) this.draw(); // the points may not have been placed yet
    let best = -1;
    let least = reach * reach;
    for (let point = 0; point < this.count; point++) {
      const squared = (this.screenX[point] - x) ** 2 + (this.screenY[point] - y) ** 2;
      const distance = this.points.cluster[point] < 0 ? squared + 30 : squared;
      if (distance < least) [best, least] = [point, distance];
    }
    return best;
  }

  within(polygon) {
    if (this.frame) this.draw(); // the view has moved since the points were placed
    const inside = [];
    for (let point = 0; point < this.count; point++) {
      const [x, y] = [this.screenX[point], this.screenY[point]];
      let crossings = 0;
      for (let i = 0, j = polygon.length - 1; i < polygon.length; j = i++) {
        const from = polygon[i];
        const to = polygon[j];
        if (from.y > y !== to.y > y && x < ((to.x - from.x) * (y - from.y)) / (to.y - from.y) + from.x) crossings++;
      }
      if (crossings % 2) inside.push(point);
    }
    return inside;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const { canvas, context, points } = this;
    const [width, height, density] = [canvas.clientWidth, canvas.clientHeight, window.devicePixelRatio];
    if (!width || !height) return;
    if (canvas.width !== Math.round(width * density) || canvas.height !== Math.round(height * density)) {
      canvas.width = Math.round(width * density);
      canvas.height = Math.round(height * density);
    }
    context.setTransform(density, 0, 0, density, 0, 0);
    context.clearRect(0, 0, width, height);
    const [scaleX, scaleY] = this.scale;
    const [grey, chosen] = [[], []];
    for (let point = 0; point < this.count; point++) {
      const x = (this.screenX[point] = (points.x[point] - this.view.x) * scaleX + width / 2);
      const y = (this.screenY[point] = (points.y[point] - this.view.y) * scaleY + height / 2);
      if (points.cluster[point] < 0 && x >= 0 && y >= 0 && x < width && y < height) {
        (this.selected[point] ? chosen : grey).push(point);
      }
    }
    const radius = Math.min(4.5, Math.max(1.6, 110 / Math.sqrt(grey.length + chosen.length + 1)));
    if (grey.length + chosen.length > MOST_SHAPES) {
      this.stamp([[grey, this.colours.grey], [chosen, this.colours.accent]], density);
    } else {
      this.fill(grey, this.colours.grey, radius);
      this.fill(chosen, this.colours.accent, radius);
    }
    this.drawClusters(radius + 2.2);
    this.drawNames(width, height);
    this.drawPointer(radius + 6);
  }

  fill(points, colour, radius, outline) {
    const { context } = this;
    context.fillStyle = colour;
    context.strokeStyle = outline;
    // One path of thousands of shapes is far slower to fill than many short ones.
    for (let start = 0; start < points.length; start += 100) {
      context.beginPath();
      for (const point of points.slice(start, start + 100)) {
        traceShape(context, this.points.shape[point], this.screenX[point], this.screenY[point], radius);
      }
      if (outline) context.stroke();
      context.fill();
    }
  }

  stamp(layers, density) {
    const { width, height } = this.canvas;
    if (this.image?.width !== width || this.image.height !== height) this.image = new ImageData(width, height);
    const pixels = new Uint32Array(this.image.data.buffer).fill(0);
    const size = Math.round(density * (layers[0][0].length > 40000 ? 1 : 2));
    for (const [points, colour] of layers) {
      const [red, green, blue] = colour.match(/[\d.]+/g).map(Number);
      const value = new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer)[0];
      for (const point of points) {
        const left = Math.min(width - size, (this.screenX[point] * density) | 0);
        const corner = ((this.screenY[point] * density) | 0) * width + left;
        for (let dy = 0; dy < size; dy++) for (let dx = 0; dx < size; dx++) pixels[corner + dy * width + dx] = value;
      }
    }
    this.context.putImageData(this.image, 0, 0);
  }

  drawClusters(radius) {
    const { context, colours } = this;
    const crowded = this.members.length > 100 && this.view.zoom < 3;
    context.lineWidth = 2;
    this.members.forEach((points, cluster) => {
      if (cluster === this.focus) return;
      context.globalAlpha = this.focus < 0 ? 1 : 0.25;
      this.fill(points, this.colourOf(cluster), crowded ? 2.4 : radius, crowded ? undefined : colours.surface);
    });
    context.globalAlpha = 1;
    if (this.focus >= 0) this.fill(this.members[this.focus], this.colourOf(this.focus), radius + 1, colours.surface);
    this.members.forEach((points, cluster) => {
      const chosen = points.filter((point) => this.selected[point]);
      this.fill(chosen, this.colourOf(cluster), radius, colours.text);
    });
  }

  colourOf(cluster) {
    return this.colours.series[cluster % this.colours.series.length];
  }

  /** Names sit over the thick of their cluster, largest first, wherever they do not cover each other. */
  drawNames(width, height) {
    const { context } = this;
    Object.assign(context, { font: `600 12px ${this.colours.font}`, textAlign: "center", lineJoin: "round" });
    Object.assign(context, { lineWidth: 4, strokeStyle: this.colours.surface, fillStyle: this.colours.text });
    const taken = [];
    for (const cluster of this.focus >= 0 ? [this.focus] : this.names.keys()) {
      if (taken.length >= Math.min(MOST_NAMES, width / 70)) break;
      const anchor = (this.anchors[cluster] ??= this.densest(this.members[cluster].slice(0, 50)));
      const [x, y] = [this.screenX[anchor], this.screenY[anchor] - 12];
      const name = this.names[cluster].length > 30 ? `${this.names[cluster].slice(0, 29)}…` : this.names[cluster];
      const half = context.measureText(name).width / 2;
      const clash = taken.some((box) => Math.abs(box.x - x) < box.half + half + 10 && Math.abs(box.y - y) < 26);
      if (clash || !(x > half && x < width - half && y > 12 && y < height)) continue;
      taken.push({ x, y, half });
      context.strokeText(name, x, y);
      context.fillText(name, x, y);
    }
  }

  /** The one of `members` with the most others close by. */
  densest(members) {
    const { x, y } = this.points;
    const crowd = (at) => members.reduce((sum, other) => sum + 1 / (0.03 + Math.hypot(x[at] - x[other], y[at] - y[other])), 0);
    const crowds = members.map(crowd);
    return members[crowds.indexOf(Math.max(...crowds))];
  }

  drawPointer(radius) {
    const { context } = this;
    Object.assign(context, { lineWidth: 1.5, strokeStyle: this.colours.accent, fillStyle: this.colours.accent });
    context.beginPath();
    if (this.hovered >= 0) traceShape(context, 0, this.screenX[this.hovered], this.screenY[this.hovered], radius);
    this.lasso.forEach(({ x, y }, corner) => context[corner ? "lineTo" : "moveTo"](x, y));
    context.closePath();
    context.stroke();
    context.globalAlpha = 0.12;
    context.fill();
    context.globalAlpha = 1;
  }
}
