// Elements are made only here, and text only as text nodes, so nothing that a topology says can become markup.
const SVG_TAGS = new Set(['svg', 'g', 'path', 'rect', 'text', 'line', 'marker', 'title']);
const EVENTS = ['onclick', 'onkeydown', 'onchange', 'onsubmit'];

function h(tag, attributes, ...children) {
  const element =
      SVG_TAGS.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes || {})) {
    if (EVENTS.includes(name))
      element[name] = value;
    else if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

// Changes the page in place, which keeps the focus, the scrolling and the selected text.
function patch(parent, wanted) {
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) return parent.append(node);
    if (old.nodeName !== node.nodeName) return old.replaceWith(node);
    if (node.nodeType === Node.TEXT_NODE) return old.data === node.data || old.replaceData(0, old.length, node.data);
    for (const name of old.getAttributeNames()) {
      if (name !== 'open' && !node.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const {name, value} of node.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    for (const name of EVENTS) old[name] = node[name];
    const chosen = node.value;
    patch(old, [...node.childNodes]);
    if (node.nodeName === 'SELECT' && old.value !== chosen) old.value = chosen;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function brand() {
  return h(
      'a', {class: 'brand', href: '#/'},
      h('svg', {width: 24, height: 24, 'aria-hidden': 'true'},
        h('path', {d: 'M2 7q5-5 10 0t10 0M2 12q5-5 10 0t10 0M2 17q5-5 10 0t10 0'})),
      'Millrace');
}

function applyTheme() {
  const preferred = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  document.documentElement.dataset.theme = localStorage.getItem('theme') || preferred;
}
