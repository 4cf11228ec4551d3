async function loadCluster() {
  const [slaves, topologies] = await Promise.all([api('slaves'), api('topologies')]);
  return {slaves, topologies: topologies.reverse()};
}

function clusterView({slaves, topologies}) {
  const running = topologies.filter(each => !isOver(each));
  const past = topologies.filter(isOver);
  const shared = [
    ['Name', each => h('a', {href: `#/topologies/${each.run}`}, each.name)],
    ['State', stateBadge],
    ['Submitted', each => new Date(each.submitted_unix_ms).toLocaleString([], {hour12: false})],
    ['#Restarts', each => each.restarts],
  ];
  const remark = each => each.bottleneck ? [badge('bottleneck', 'bad'), ' ', each.bottleneck] : each.waiting_for;
  return [
    h('h1', {tabindex: -1}, 'Cluster'),
    cards([
      ['Slaves', slaves.length], ['Running topologies', running.length], ['Tasks', sum(slaves, slave => slave.tasks)],
      ['Tuples from inputs', perSecond(sum(running, inputRate))]
    ]),
    panel(
        'Running', [],
        running.length === 0 ?
            empty('Nothing is running. Start a topology with ', h('code', {}, 'millrace submit FILE'), '.') :
            table(
                running,
                [
                  ...shared, ['#Tasks', each => sum(each.units, unit => unit.tasks)],
                  ['#From inputs', each => perSecond(inputRate(each))], ['Remark', remark]
                ])),
    panel(
        'Slaves', [],
        slaves.length === 0 ?
            empty('No slave has joined. Start one with ', h('code', {}, 'millrace-slave'), '.') :
            table(
                slaves,
                [
                  ['Slave', slave => h('span', {class: 'mono'}, slave.id)],
                  ['State', slave => slave.draining ? badge('draining', 'warn') : badge('ready', 'good')],
                  ['Host', slave => slave.host], ['Labels', slave => slave.labels.join(', ')],
                  ['#Process', slave => slave.pid], ['#Tasks', slave => `${slave.tasks} of ${slave.capacity}`]
                ])),
    panel(
        'Past', [],
        past.length === 0 ?
            empty('No topology has ended yet.') :
            table(past, [...shared, ['Reason', each => (each.error || '').split('\n')[0].slice(0, 200)]])),
  ];
}
