// This relies on how Streamlit uses the browser's history: see internals.py.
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

  // The server cannot tell Back or Forward from a URL that lags behind a click. So while Streamlit
  // hears of one, the URL has a mark, which `url.begin_page` looks for.
  const MARK = "_visit";
  const editQuery = (edit) => {
    const address = new URL(location.href);
    edit(address.searchParams);
    history.replaceState(history.state, "", address);
  };
  const mark = () => editQuery((query) => query.set(MARK, Math.random()));
  window.navigation?.addEventListener("currententrychange", (event) => {
    if (event.navigationType === "traverse") mark();
  });
  addEventListener("popstate", () => {
    if (new URLSearchParams(location.search).has(MARK)) {
      editQuery((query) => query.delete(MARK));
      isDue = false;
    } else {
      // An older browser has no event before Streamlit's own, so Streamlit hears of it twice.
      mark();
      dispatchEvent(new PopStateEvent("popstate"));
    }
  });
}
