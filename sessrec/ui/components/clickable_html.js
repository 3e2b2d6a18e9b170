// Shows markup that Python made and escaped, and reports clicks on its buttons.
export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector("section");
  const focused = parentElement.activeElement?.dataset;
  root.innerHTML = data.markup;
  root.onclick = ({ target }) => {
    const button = target.closest("[data-action]");
    // A state, because a trigger is sent once, and is lost if its run is cut short.
    if (button) setStateValue("clicked", { ...button.dataset, id: Math.random() });
    if (target.matches(".save")) save(target.previousElementSibling);
  };
  if (focused) {
    const alike = [...root.querySelectorAll(`[data-action="${focused.action}"]`)];
    (alike.find((button) => button.dataset.value === focused.value) ?? alike[0])?.focus({ preventScroll: true });
  }
  clearTimeout(root.timer);
  const timed = root.querySelector("[data-after]");
  if (timed) root.timer = setTimeout(() => timed.click(), Number(timed.dataset.after));
  return () => clearTimeout(root.timer);
}

function save(chart) {
  const copy = chart.cloneNode(true);
  copy.setAttribute("width", chart.clientWidth);
  const href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(copy))}`;
  Object.assign(document.createElement("a"), { href, download: "neighbors.svg" }).click();
}
