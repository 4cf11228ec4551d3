const loadColumns = [
  ['#Rate', load => perSecond(load.rate)],
  ['Busy', load => meter(load.busy, toneOfLoad(load.busy))],
  ['Blocked', load => meter(load.blocked, 'warn')],
];

function unitsView(topology) {
  return table(topology.units, [
    [
      'Unit',
      unit =>
          [unit.name, ' ', unit.name === topology.bottleneck && badge('bottleneck', 'bad'),
           unit.hot_keys.length > 0 && badge('hot key', 'warn')]
    ],
    ['#Tasks', unit => unit.tasks],
    ...loadColumns,
    [
      '#Latency p50 / p99',
      unit => unit.latency_ms ? `${latency(unit.latency_ms.p50)} / ${latency(unit.latency_ms.p99)}` : '–'
    ],
    ['#Watermark lag', unit => unit.watermark_lag_ms === null ? '–' : span(unit.watermark_lag_ms)],
    ['#State', unit => unit.state_bytes ? bytes(unit.state_bytes) : '–'],
    ['#Emitted', unit => abbreviate(unit.emitted)],
    ['#Errors', unit => unit.errors],
  ]);
}

function tasksView(topology) {
  const workerOf = new Map(topology.workers.flatMap(worker => worker.tasks.map(task => [task, worker])));
  const tasks =
      topology.units.flatMap(unit => unit.task_loads.map((load, index) => ({...load, name: `${unit.name}-${index}`})));
  const place = (task, part) => workerOf.has(task.name) ? workerOf.get(task.name)[part] : '–';
  if (tasks.length === 0) return empty('No tasks are running.');
  return table(tasks, [
    ['Task', task => task.name], ['Slave', task => place(task, 'slave')], ['#Worker', task => place(task, 'pid')],
    ...loadColumns
  ]);
}

function checkpointsView({checkpoints, guarantee}) {
  if (checkpoints.length === 0) return empty(`No checkpoint was taken yet. The guarantee is ${guarantee}.`);
  return table([...checkpoints].reverse(), [
    ['Checkpoint', each => each.id],
    ['Published', each => clockTime(each.unix_ms)],
    ['#Written', each => bytes(each.bytes)],
    ['#Took', each => span(each.millis)],
    ['#Longest pause', each => latency(each.pause_micros / 1000)],
  ]);
}

function errorsView({failures, notices}) {
  if (failures.length + notices.length === 0) return empty('Nothing has gone wrong.');
  return [
    [...failures].reverse().map(
        ({attempt, message}) =>
            h('details', {},
              h('summary', {}, badge(`attempt ${attempt}`, 'bad'), ' ', message.split('\n')[0].slice(0, 300)),
              h('pre', {}, message))),
    notices.length > 0 && table([...notices].reverse(), [['Notices', notice => notice]]),
  ];
}

function metricsView({units}) {
  const metrics =
      units.flatMap(unit => Object.entries(unit.metrics).map(([name, metric]) => ({...metric, name, unit: unit.name})));
  const valueOf = metric => metric.kind === 'histogram' ?
      ['count', 'mean', 'p50', 'p99'].map(part => `${part} ${Number(Number(metric[part]).toPrecision(4))}`).join(', ') :
      String(metric.value);
  if (metrics.length === 0) return empty('Its units have no metrics of their own.');
  return table(
      metrics,
      [['Unit', each => each.unit], ['Metric', each => each.name], ['Kind', each => each.kind], ['Value', valueOf]]);
}

function settingsView({config, units}) {
  const settings = [{name: 'all', config}, ...units].flatMap(
      owner => Object.entries(owner.config).filter(([, value]) => value).map(pair => [owner.name, ...pair]));
  if (settings.length === 0) return empty('It has no settings.');
  return table(settings, [
    ['Unit', each => each[0]], ['Setting', each => each[1]], ['Value', each => h('span', {class: 'mono'}, each[2])]
  ]);
}

function tabs(topology, unit, current, show) {
  const views = {
    Units: unitsView,
    Tasks: tasksView,
    Checkpoints: checkpointsView,
    Errors: errorsView,
    Logs: logsView,
    Tap: tapView,
    Metrics: metricsView,
    Settings: settingsView
  };
  const names = Object.keys(views);
  const onkeydown = event => {
    const step = {ArrowRight: 1, ArrowLeft: names.length - 1}[event.key];
    if (!step) return;
    const next = names[(names.indexOf(current) + step) % names.length];
    show(next);
    document.getElementById(`tab-${next}`).focus();
  };
  return h(
      'section', {class: 'panel'},
      h('div', {class: 'row', role: 'tablist', onkeydown},
        names.map(
            name =>
                h('button', {
                  id: `tab-${name}`,
                  role: 'tab',
                  'aria-selected': String(name === current),
                  tabindex: name === current ? 0 : -1,
                  onclick: () => show(name),
                },
                  name,
                  name === 'Errors' && topology.failures.length > 0 && [' ', badge(topology.failures.length, 'bad')]))),
      h('div', {role: 'tabpanel', 'aria-labelledby': `tab-${current}`}, views[current](topology, unit)));
}
