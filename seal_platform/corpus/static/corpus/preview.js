// A file of label names fills the box of names, which then refreshes the preview.

document.addEventListener("change", async ({ target }) => {
  if (target.id !== "names-file" || !target.files.length) return;
  const box = document.querySelector('[name="label_names"]');
  box.value = await target.files[0].slice(0, 2 ** 20).text();
  box.dispatchEvent(new Event("change", { bubbles: true }));
});
