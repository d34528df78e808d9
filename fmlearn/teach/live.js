// What only the browser can do for an explorer. It runs when the explorer appears on the page.
const root = this.closest(".fm-explorer");
const all = (selector, within = root) => [...within.querySelectorAll(selector)];
const plain = (text) => (text ?? "").replace(/\s+/g, " ").trim();
const nameOf = (control) => plain(control.querySelector("label")?.textContent);

function set(element, attribute, value) {
  if (element.getAttribute(attribute) !== value) element.setAttribute(attribute, value);
}

function labelShown(control) {
  const box = control.querySelector("input[type=checkbox]");
  if (box) return box.checked ? "on" : "off";
  const option = control.querySelector("select")?.selectedOptions[0];
  return plain((option ?? control.querySelector(".widget-readout, .mod-active"))?.textContent);
}

// The kernel cannot say that the picture is behind the controls while it is busy or gone.
function compare() {
  const drawn = JSON.parse(root.querySelector(".fm-picture")?.dataset.labels ?? "[]");
  const shown = all(".fm-listed").map(labelShown);
  set(root, "data-behind", String(drawn.some((label, n) => plain(label) !== shown[n])));
}

// ipywidgets leaves sliders unnamed, and reports the number of the stop in place of its value.
function describe() {
  for (const control of all(".fm-listed")) {
    const name = nameOf(control);
    for (const handle of all(".noUi-handle, .ui-slider-handle", control)) {
      set(handle, "role", "slider");
      set(handle, "aria-label", name);
      set(handle, "aria-valuetext", labelShown(control));
    }
    // It would let a number be typed here, and then ignore it.
    for (const readout of all(".widget-readout", control)) set(readout, "contenteditable", "false");
    for (const search of all("input[type=text]", control)) set(search, "aria-label", `Search: ${name}`);
    for (const button of all("button", control)) {
      set(control, "role", "group");
      set(control, "aria-label", name);
      set(button, "aria-pressed", String(button.matches(".mod-active")));
    }
  }
  for (const button of all(".widget-play button")) {
    const icon = button.querySelector("i").className.match(/play|pause|stop/);
    set(button, "aria-label", icon?.[0] ?? "repeat");
  }
  for (const film of all(".fm-film")) {
    const title = plain(film.querySelector(".widget-html-content")?.textContent);
    for (const menu of all("select", film)) set(menu, "aria-label", `Stars for ${title}`);
  }
  for (const status of all(".fm-status")) set(status, "role", "status");
}

function update() {
  compare();
  describe();
}

if (!root.dataset.behind) {
  update();
  new MutationObserver(update).observe(root, { subtree: true, childList: true, attributes: true });
  root.addEventListener("change", update);
  // JupyterLab would take Down as "next cell", and 3 as "make this cell a heading".
  root.addEventListener("keydown", (event) => {
    const isShortcut = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
    if (!isShortcut && event.key !== "Escape") event.stopPropagation();
  });
}
