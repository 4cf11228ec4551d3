// What the user has chosen on a topology's page.
const choice = {
  unit: null,
  tab: 'Units',
  isFitted: false
};

function selectUnit(name) {
  choice.unit = name;
  render();
  refresh();
}

const selectedUnit = ({units, bottleneck}) =>
    units.find(unit => unit.name === choice.unit) || units.find(unit => unit.name === bottleneck) || units[0];

async function loadTopology(run) {
  const topology = await api(`topologies/${encodeURIComponent(run)}?details=true`);
  // A tap stays where it was opened, though the bottleneck may move.
  if (choice.tab === 'Tap') choice.unit = selectedUnit(topology).name;
  await refreshFeed(topology, choice.tab, choice.unit);
  return topology;
}

function banners(topology) {
  const {change, diagnosis, error, units} = topology;
  const isStrained = topology.bottleneck || units.some(unit => unit.hot_keys.length > 0);
  const firstLine = text => text.split('\n')[0].slice(0, 500);
  return [
    error && banner(topology.state === 'failed' ? 'bad' : 'plain', firstLine(error)),
    topology.waiting_for && banner('warn', `It is waiting: ${topology.waiting_for}`),
    change && !change.done && banner('info', `It is ${change.description}…`),
    change && change.error && banner('bad', `It failed at ${change.description}: ${firstLine(change.error)}`),
    units.flatMap(unit => unit.troubles.map(trouble => banner('warn', `${unit.name}: ${trouble}`))),
    topology.slow_tasks.length > 0 && banner('warn', `In one callback for over 5 s: ${topology.slow_tasks.join(', ')}`),
    diagnosis.length > 0 && banner(isStrained ? 'warn' : 'good', diagnosis.map(sentence => h('div', {}, sentence))),
  ];
}

function topologyView(topology) {
  const unit = selectedUnit(topology);
  const change = part => {
    Object.assign(choice, part);
    render();
    refresh();
  };
  const times = topology.history_unix_ms;
  return [
    h('div', {class: 'row'}, h('h1', {tabindex: -1}, topology.name), stateBadge(topology),
      h('span', {class: 'muted'}, isLocalRun ? 'local run' : `run ${topology.run}`),
      h('span', {class: 'push row'}, actionButtons(topology))),
    h('div', {class: 'banners'}, banners(topology)),
    cards([
      ['Tuples from inputs', perSecond(inputRate(topology))], ['Guarantee', topology.guarantee],
      ['Tasks', `${sum(topology.units, each => each.tasks)} in ${counted(topology.workers.length, 'worker')}`],
      ['State', bytes(sum(topology.units, each => each.state_bytes))],
      [
        'Checkpoint', topology.checkpoint ? `${topology.checkpoint.id}, in ${span(topology.checkpoint.millis)}` : 'none'
      ],
      ['Restarts', topology.restarts]
    ]),
    panel(
        'Graph',
        h('button', {'aria-pressed': String(choice.isFitted), onclick: () => change({isFitted: !choice.isFitted})},
          choice.isFitted ? 'Full size' : 'Fit'),
        graph(topology, unit.name, selectUnit, choice.isFitted)),
    h('div', {class: 'pair'},
      chart(`Rate of ${unit.name}`, times, [{name: 'now', tone: 'info', values: unit.history.rate}], perSecond),
      chart(
          `Time of ${unit.name}`, times,
          [
            {name: 'busy', tone: 'bad', values: unit.history.busy},
            {name: 'blocked', tone: 'warn', values: unit.history.blocked}
          ],
          percent, 1)),
    tabs(topology, unit, choice.tab, tab => change({tab})),
  ];
}
