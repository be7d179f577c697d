// Says what the quantile slider means while it moves; htmx sends it when it stops.

const slider = document.getElementById("quantile");

function describe() {
  const output = slider.form.querySelector("output");
  const rows = Math.ceil(Number((output.dataset.rows * (1 - slider.value)).toFixed(6)));
  output.value = `${Number(slider.value).toFixed(3)} · the worst ${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
  slider.setAttribute("aria-valuetext", output.value);
}

if (slider) {
  slider.addEventListener("input", describe);
  describe();
}
