// The view is the URL's fragment, as in #theme=seats&polarity=negative&from=2026-03.

const readState = () => new URLSearchParams(location.hash.slice(1));

// Returns the link to the current view with `changes`. An empty value removes its filter.
function makeLink(changes) {
  const state = readState();
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  return `#${state}`;
}

// Returns the link that selects a value, or deselects it if it is selected.
function makeToggleLink(key, name) {
  const changes = { [key]: readState().get(key) === name ? "" : name };
  // A term or phrase of one theme would match nothing in another.
  return makeLink(key === "theme" ? { ...changes, term: "", phrase: "" } : changes);
}

function navigateTo(link, { replace = false } = {}) {
  if (link === (location.hash || "#")) return;
  history[replace ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new Event("viewchange"));
}
