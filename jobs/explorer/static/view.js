// The address holds the whole view. Everything else reads it from here.

const listeners = [];

export function current() {
  return new URLSearchParams(location.search);
}

export function onChange(listener) {
  listeners.push(listener);
}

export function announce() {
  showInControls();
  for (const listener of listeners) listener();
}

// Each value is text, a list of texts, or null to remove it.
export function update(changes) {
  const view = current();
  for (const [name, value] of Object.entries(changes)) {
    view.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") view.append(name, each);
  }
  if (`${view}` !== `${current()}`) history.pushState(null, "", `?${view}`);
  announce();
}

export function without(name, value) {
  return current().getAll(name).filter((each) => each !== String(value));
}

function controls(name) {
  return [...document.querySelectorAll(name ? `[data-view][name="${name}"]` : "[data-view]")];
}

function showInControls() {
  const view = current();
  for (const control of controls()) {
    if (control.type === "checkbox") control.checked = view.getAll(control.name).includes(control.value);
    else control.value = view.get(control.name) ?? "";
  }
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-view]")) return;
  const given = controls(target.name).filter((each) => each.type !== "checkbox" || each.checked);
  const changesRows = target.closest("aside, #list");
  update({ [target.name]: given.map((each) => each.value.trim()), ...(changesRows && { page: null }) });
});
window.addEventListener("popstate", announce);
