// Swaps a figure's picture as its controls move. The markup is in ../figure.html.
"use strict";

function bringToLife(figure) {
  const frames = JSON.parse(figure.dataset.frames);
  const controls = JSON.parse(figure.dataset.controls);
  const rows = [...figure.querySelectorAll(".fm-control")];
  const inputs = rows.map((row) => row.querySelector("input, select"));
  const part = (selector) => figure.querySelector(selector);
  let current = frames[0];
  let playing = null;

  const stopOf = (input) =>
    input.selectedIndex ?? Number(input.type === "checkbox" ? input.checked : input.value);
  const inWords = (frame, c) => `${controls[c].label} = ${controls[c].stops[frame.at[c]]}`;

  function setControls(frame) {
    inputs.forEach((input, c) => {
      const stop = frame.at[c];
      if (input.type === "checkbox") input.checked = stop === 1;
      else if (input.type !== "range") input.selectedIndex = stop;
      else {
        input.value = stop;
        input.setAttribute("aria-valuetext", controls[c].stops[stop]);
        rows[c].querySelector(".fm-value").textContent = controls[c].stops[stop];
      }
    });
  }

  function setWords(frame, notice) {
    const settings = controls.map((_, c) => inWords(frame, c)).join(", ");
    part("img").alt = figure.dataset.alt || frame.caption;
    part(".fm-caption").textContent = frame.caption;
    part(".fm-settings").textContent = `Drawn for ${settings}.`;
    part(".fm-notice").textContent = notice;
  }

  // The old picture keeps its own words until the new one has arrived.
  async function show(frame, notice = "") {
    current = frame;
    setControls(frame);
    const picture = new Image();
    picture.src = `${figure.dataset.address}/${frames.indexOf(frame)}.webp`;
    figure.classList.add("fm-behind");
    const hasArrived = await picture.decode().then(() => true, () => false);
    if (frame !== current) return;
    if (hasArrived) {
      part("img").src = picture.src;
      setWords(frame, notice);
      figure.classList.remove("fm-behind");
    } else {
      part(".fm-notice").textContent = "The new picture could not be loaded. This is the old one.";
    }
  }

  // A costly figure lacks some combinations. Then the other controls give way, as few as can.
  function move(moved, stop) {
    const others = (frame) =>
      [...controls.keys()].filter((c) => c !== moved && frame.at[c] !== current.at[c]);
    const distance = (frame) =>
      others(frame).reduce((sum, c) => sum + 100 + Math.abs(frame.at[c] - current.at[c]), 0);
    const nearest = frames
      .filter((frame) => frame.at[moved] === stop)
      .reduce((best, frame) => (distance(frame) < distance(best) ? frame : best));
    const changes = others(nearest).map((c) => inWords(nearest, c)).join(", ");
    return show(nearest, changes && `That combination was not computed. The nearest has ${changes}.`);
  }

  function pause() {
    if (playing) playing.button.textContent = "▶ Play";
    playing = null;
  }

  async function play(c, button) {
    pause();
    const run = (playing = { button });
    const last = controls[c].stops.length - 1;
    button.textContent = "Pause";
    for (let stop = (current.at[c] + 1) % (last + 1); stop <= last && playing === run; stop++) {
      await move(c, stop);
      await new Promise((wake) => setTimeout(wake, controls[c].interval));
    }
    if (playing === run) pause();
  }

  inputs.forEach((input, c) => {
    input.addEventListener("input", () => {
      pause();
      move(c, stopOf(input));
    });
    const button = rows[c].querySelector("button");
    button?.addEventListener("click", () => (playing?.button === button ? pause() : play(c, button)));
  });
  part(".fm-reset").addEventListener("click", () => {
    pause();
    show(frames[0]);
  });
  setWords(current, "");
  // Going back to a page, a browser restores its controls but not its pictures.
  window.addEventListener("pageshow", () => setTimeout(() => setControls(current)));
  setControls(current);
}

document.addEventListener("DOMContentLoaded", () =>
  document.querySelectorAll(".fm-figure").forEach(bringToLife),
);
