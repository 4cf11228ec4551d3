// The logs and the tap, which are fetched only while their tab shows.
const feed = {
  subject: '',
  lines: [],
  cursor: undefined,
  isHeld: false,
  unit: ''
};

async function refreshFeed(topology, tab, selected) {
  const subject = JSON.stringify([topology.run, tab, tab === 'Tap' ? selected : feed.unit]);
  if (subject !== feed.subject) Object.assign(feed, {subject, lines: [], cursor: undefined, isHeld: false});
  if (!canOperate || feed.isHeld) return;
  const take = (lines, cursor) =>
      subject === feed.subject && Object.assign(feed, {lines: feed.lines.concat(lines).slice(-500), cursor});
  for (let pages = 0; tab === 'Logs' && pages < 8; ++pages) {
    const {lines, next, more} =
        await api(`topologies/${topology.run}/logs?from=${feed.cursor || 0}&unit=${encodeURIComponent(feed.unit)}`);
    if (!take(lines.map(line => [line.stream === 'stdout' && line.unit, line.text.slice(0, 4000)]), next) || !more)
      break;
  }
  if (tab !== 'Tap' || isOver(topology)) return;
  const after = feed.cursor === undefined ? '' : `?after=${feed.cursor}`;
  const {tuples, last} = await api(`topologies/${topology.run}/units/${encodeURIComponent(selected)}/tap${after}`);
  take(
      tuples.map(({task, stream, tuple}) => [stream === 'default' ? task : `${task} ${stream}`, JSON.stringify(tuple)]),
      last);
}

function feedView(choices, chosen, choose, nothing) {
  if (!canOperate) return empty('The read-only token cannot see this.');
  const hold = () => {
    feed.isHeld = !feed.isHeld;
    render();
  };
  return [
    h('div', {class: 'row padded'},
      h('label', {class: 'row'}, 'Unit',
        h('select', {onchange: event => choose(event.target.value)},
          choices.map(name => h('option', {value: name, selected: name === chosen}, name || 'all')))),
      h('button', {class: 'push', onclick: hold}, feed.isHeld ? 'Go on' : 'Hold')),
    feed.lines.length === 0 ?
        empty(nothing) :
        h('div', {class: 'lines mono', tabindex: 0},
          feed.lines.map(([source, text]) => h('div', {}, h('span', {class: 'muted'}, source && `${source}  `), text)))
  ];
}

function logsView(topology) {
  const choose = unit => {
    feed.unit = unit;
    refresh();
  };
  return feedView(['', ...topology.units.map(unit => unit.name)], feed.unit, choose, 'Nothing was printed or logged.');
}

function tapView(topology, unit) {
  if (isOver(topology)) return empty('It has ended, so there are no tuples to tap.');
  return feedView(topology.units.map(each => each.name), unit.name, selectUnit, 'Waiting for tuples…');
}
