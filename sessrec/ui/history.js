// One entry in the browser's history for each click or key. Streamlit makes one for each change
// of the URL, and a page switch changes it two or three times.
if (!Object.hasOwn(history, "pushState")) {
  let isDue = false;
  for (const kind of ["pointerdown", "click", "keydown"])
    addEventListener(kind, (event) => (isDue ||= event.isTrusted), true);
  history.pushState = (...entry) => {
    History.prototype[isDue ? "pushState" : "replaceState"].apply(history, entry);
    isDue = false;
  };
}
