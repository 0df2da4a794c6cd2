// Every element is made here. A string becomes a text node, so nothing that a switch says can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function replace(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

export const byId = id => document.getElementById(id);

// addressOf opens a device, or with a port the link on it.
export function addressOf(device, port) {
  return '#' + new URLSearchParams(port ? {device, port} : {device});
}
