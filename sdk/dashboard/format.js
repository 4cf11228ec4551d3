// Numbers, times, and the small parts that every view uses.
function abbreviate(number) {
  const step = Math.min(Math.floor(Math.log10(Math.max(number * 1.0005, 1)) / 3), 4);
  return `${Number((number / 1000 ** step).toPrecision(3))}${['', 'k', 'M', 'G', 'T'][step]}`;
}
const perSecond = rate => `${abbreviate(rate)}/s`;
const bytes = count => `${abbreviate(count).replace(/([kMGT]?)$/, ' $1')}B`;
const percent = share => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;
const clockTime = millis => new Date(millis).toLocaleTimeString([], {hour12: false});
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function span(millis) {
  const [size, name] =
      [[864e5, 'd'], [36e5, 'h'], [6e4, 'min'], [1e3, 's']].find(([each]) => Math.abs(millis) >= 2 * each) || [1, 'ms'];
  return `${Number((millis / size).toPrecision(3))} ${name}`;
}
const latency = millis => millis < 1e-3 ? `${Math.round(millis * 1e6)} ns` :
    millis < 1 ? `${abbreviate(millis * 1e3)} µs` :
                 span(millis);

const isOver = topology => ['finished', 'failed', 'killed'].includes(topology.state);
const inputRate = topology => sum(topology.units, unit => unit.kind === 'input' ? unit.rate : 0);
const toneOfLoad = busy => busy >= 0.8 ? 'bad' : busy >= 0.5 ? 'warn' : 'info';

const badge = (text, tone) => h('span', {class: `badge ${tone}`}, text);
function stateBadge(topology) {
  const tones = {running: 'good', finished: 'info', failed: 'bad', killed: 'plain'};
  return topology.draining ? badge('stopping', 'warn') : badge(topology.state, tones[topology.state] || 'warn');
}

const empty = (...text) => h('div', {class: 'empty'}, text);
const banner = (tone, ...text) => h('div', {class: `banner ${tone}`, role: tone === 'bad' && 'alert'}, text);
const panel = (title, tools, ...content) =>
    h('section', {class: 'panel'},
      h('header', {class: 'row'}, h('h2', {}, title), h('span', {class: 'push row'}, tools)), content);
const cards = facts =>
    h('div', {class: 'cards'},
      facts.map(
          ([name, value]) =>
              h('div', {class: 'panel padded'}, h('span', {class: 'muted'}, name), h('strong', {}, value))));

function bar(share, tone, width, place = {}) {
  return [
    h('rect', {class: 'track', width, height: 6, rx: 3, ...place}),
    h('rect', {class: `level ${tone}`, width: Math.min(share, 1) * width, height: 6, rx: 3, ...place})
  ];
}
const meter = (share, tone) =>
    h('span', {class: 'meter'}, h('svg', {width: 56, height: 7, 'aria-hidden': 'true'}, bar(share, tone, 56)),
      percent(share));

// Each column is a title, which a # before it aligns for numbers, and a function from an item to its cell.
function table(items, columns) {
  const cell = (tag, title, content) => h(tag, {class: title.startsWith('#') && 'number'}, content);
  return h(
      'div', {class: 'scroll', tabindex: 0},
      h('table', {}, h('thead', {}, h('tr', {}, columns.map(([title]) => cell('th', title, title.replace('#', ''))))),
        h('tbody', {},
          items.map(item => h('tr', {}, columns.map(([title, content]) => cell('td', title, content(item))))))));
}
