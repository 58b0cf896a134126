// Asking the server, and saying on the page how that goes.

import { current } from "./view.js";

export const FILTERS = [
  "least", "most", "formula", "charge", "composition", "edge", "symmetry", "stability", "where", "box",
];

// Children that are strings become text, never markup.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function chip(content, remove) {
  const button = element("button", { className: "link", ariaLabel: "Remove", onclick: remove }, "×");
  return element("span", { className: "chip" }, ...content, ...(remove ? [button] : []));
}

export function addressOf(path, names) {
  const kept = [...current()].filter(([name]) => name === "token" || names.includes(name));
  return `/api/${path}?${new URLSearchParams(kept)}`;
}

export async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The server does not answer. Is `pahscreen explore` still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export class Panel {
  constructor(selector) {
    this.root = document.querySelector(selector);
    this.plot = this.root.querySelector(".plot");
  }

  // `state` is "busy", "failed", "empty", or nothing.
  say(state = "", text = "") {
    this.root.className = state;
    this.root.querySelector(".message").textContent = text;
  }

  // Fetch, unless the panel has this address already. A newer request replaces an older one.
  async load(address, waiting, show, fail = () => {}, options = {}) {
    if (address === this.address && !options.body) return this.answer && show(this.answer);
    this.pending?.abort();
    const pending = (this.pending = new AbortController());
    [this.address, this.answer] = [address, null];
    this.say("busy", waiting);
    try {
      this.answer = await (await ask(address, { ...options, signal: pending.signal })).json();
      this.say();
      show(this.answer);
    } catch (error) {
      if (pending.signal.aborted) return;
      this.address = null;
      this.say("failed", error.message);
      fail();
    }
  }
}
