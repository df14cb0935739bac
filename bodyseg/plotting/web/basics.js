// What the page was given, and small tools for numbers and elements.

const byId = (id) => document.getElementById(id);
const content = JSON.parse(byId("content").textContent);

async function unpack(text) {
  const [letters, inflate] = [atob(text), new DecompressionStream("deflate")];
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(inflate)).arrayBuffer();
}

const range = (count, first = 0) => Array.from({ length: count }, (_, index) => first + index);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rgb = (colour) => `rgb(${colour.join(" ")})`;
const numeral = (value, digits = 0) =>
  (value + 0).toLocaleString("en", { maximumFractionDigits: digits }).replace("-", "−");

/** Strings among the children become text, never markup. */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function download(blob, name) {
  const link = html("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
