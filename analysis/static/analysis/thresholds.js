// Moves a curve's point, by dragging it or with the slider, and shows the figures at that threshold.

for (const form of document.querySelectorAll("[data-curve]")) {
  const points = JSON.parse(form.querySelector("script").textContent);
  const plot = form.querySelector("svg");
  const places = [...plot.querySelector(".curve").points];
  const handle = plot.querySelector(".handle");
  const slider = form.querySelector("[type=range]");

  const show = () => {
    const { threshold, figures } = points[slider.value];
    handle.setAttribute("cx", places[slider.value].x);
    handle.setAttribute("cy", places[slider.value].y);
    form.elements.value.value = form.querySelector("output").value = threshold;
    slider.setAttribute("aria-valuetext", threshold);
    for (const title of form.querySelectorAll("dt")) title.nextElementSibling.textContent = figures[title.textContent];
  };

  const moveTo = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
    const distances = places.map((place) => Math.hypot(place.x - x, place.y - y));
    // Many thresholds can share a place. The middle one is the least likely to be an accident of these rows.
    const least = Math.min(...distances);
    slider.value = Math.round((distances.indexOf(least) + distances.lastIndexOf(least)) / 2);
    show();
  };

  slider.addEventListener("input", show);
  plot.addEventListener("pointerdown", (event) => {
    plot.setPointerCapture(event.pointerId);
    moveTo(event);
  });
  plot.addEventListener("pointermove", (event) => plot.hasPointerCapture(event.pointerId) && moveTo(event));
  show();
}
