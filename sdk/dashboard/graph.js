const NODE = {
  width: 160,
  height: 62,
  across: 56,
  down: 22,
  margin: 22,
  lane: 0
};

// Puts each unit one column after the last that feeds it. An edge that passes columns gets a lane in each.
function arrange({units, edges}) {
  const columns = [];
  const add = (column, place) => {
    (columns[column] = columns[column] || []).push(Object.assign(place, {column}));
    return place;
  };
  const places = new Map();
  const routes = [];
  for (const unit of units) {
    const incoming = edges.filter(edge => edge.to === unit.name);
    const place = {unit, height: NODE.height, sources: []};
    places.set(unit.name, add(Math.max(-1, ...incoming.map(edge => places.get(edge.from).column)) + 1, place));
    for (const edge of incoming) {
      const stops = [places.get(edge.from)];
      for (let column = stops[0].column + 1; column < place.column; ++column) {
        stops.push(add(column, {height: NODE.lane, sources: stops.slice(-1)}));
      }
      place.sources.push(stops[stops.length - 1]);
      routes.push({edge, stops: [...stops, place]});
    }
  }
  const heightOf = column => sum(column, place => place.height + NODE.down) - NODE.down;
  const height = Math.max(...columns.map(heightOf)) + 2 * NODE.margin;
  const pull = place => sum(place.sources, source => source.y + source.height / 2) / (place.sources.length || 1);
  columns.forEach((column, index) => {
    let y = (height - heightOf(column)) / 2;
    for (const place of column.sort((one, other) => pull(one) - pull(other))) {
      Object.assign(place, {x: NODE.margin + index * (NODE.width + NODE.across), y});
      y += place.height + NODE.down;
    }
  });
  return {
    places: [...places.values()],
    routes,
    height,
    width: columns.length * (NODE.width + NODE.across) - NODE.across + 2 * NODE.margin
  };
}

function drawEdge({edge, stops}, selected) {
  const middle = place => place.y + place.height / 2;
  const curves = stops.slice(1).map((to, index) => {
    const bend = to.x - NODE.across / 2;
    return `C${bend} ${middle(stops[index])} ${bend} ${middle(to)} ${to.x} ${middle(to)}${
        to.unit ? '' : `h${NODE.width}`}`;
  });
  const isNear = edge.from === selected || edge.to === selected;
  return h(
      'path', {
        class: `edge ${isNear ? 'near' : ''}`,
        'marker-end': 'url(#arrow)',
        d: `M${stops[0].x + NODE.width} ${middle(stops[0])}${curves.join('')}`
      },
      h('title', {}, `${edge.stream}: ${edge.grouping}`));
}

function drawUnit({unit, x, y}, topology, selected, select) {
  const isBottleneck = unit.name === topology.bottleneck;
  const flow = isOver(topology) ? `${abbreviate(unit.kind === 'input' ? unit.emitted : unit.executed)} in all` :
                                  perSecond(unit.rate);
  const onkeydown = event => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    select(unit.name);
  };
  const letters = [...unit.name];
  return h(
      'g', {
        class: `node ${unit.kind} ${isBottleneck ? 'bottleneck' : ''}`,
        transform: `translate(${x} ${y})`,
        role: 'button',
        tabindex: 0,
        'aria-pressed': String(unit.name === selected),
        onclick: () => select(unit.name),
        onkeydown,
        'aria-label': `${unit.name}, ${flow}, busy ${percent(unit.busy)}${isBottleneck ? ', the bottleneck' : ''}`,
      },
      h('title', {}, unit.name), h('rect', {class: 'box', width: NODE.width, height: NODE.height, rx: 9}),
      h('text', {class: 'name', x: 12, y: 21},
        letters.length > 14 ? `${letters.slice(0, 8).join('')}…${letters.slice(-5).join('')}` : unit.name),
      h('text', {class: 'muted', x: NODE.width - 10, y: 21, 'text-anchor': 'end'}, `×${unit.tasks}`),
      h('text', {x: 12, y: 39}, flow),
      h('text', {class: 'muted', x: NODE.width - 10, y: 39, 'text-anchor': 'end'}, `${percent(unit.busy)} busy`),
      bar(unit.busy, toneOfLoad(unit.busy), NODE.width - 22, {x: 12, y: 47}),
      isBottleneck && h('text', {class: 'flag', x: 4, y: -6}, 'bottleneck'));
}

function graph(topology, selected, select, isFitted) {
  const {places, routes, width, height} = arrange(topology);
  return h(
      'div', {class: 'scroll'},
      h('svg', {
        class: `graph ${isFitted ? 'fitted' : ''}`,
        width,
        height,
        viewBox: `0 0 ${width} ${height}`,
        role: 'group',
        'aria-label': 'Units and streams'
      },
        h('marker', {
          id: 'arrow',
          markerUnits: 'userSpaceOnUse',
          markerWidth: 9,
          markerHeight: 8,
          refX: 9,
          refY: 4,
          orient: 'auto'
        },
          h('path', {d: 'M0 0L9 4L0 8Z'})),
        h('g', {}, routes.map(route => drawEdge(route, selected))),
        h('g', {}, places.map(place => drawUnit(place, topology, selected, select)))));
}
