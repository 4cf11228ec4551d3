// Each series has a name, a tone and a value for each time.
function chart(title, times, series, format, ceiling) {
  const [width, height, left, right, top, bottom] = [660, 150, 56, 14, 14, 24];
  const legend = times.length > 0 &&
      series.map(({name, tone, values}) => badge(`${name} ${format(values[values.length - 1])}`, tone));
  if (times.length < 2) return panel(title, legend, empty('There are no measurements yet.'));
  const most = Math.max(...series.flatMap(each => each.values), 1);
  const magnitude = 10 ** Math.floor(Math.log10(most));
  const limit = ceiling || magnitude * [1, 2, 4, 6, 8, 10].find(step => step * magnitude >= most);
  const [first, last] = [times[0], times[times.length - 1]];
  const x = time => left + (width - left - right) * (time - first) / (last - first);
  const y = value => height - bottom - (height - top - bottom) * Math.min(value / limit, 1);
  const points = values =>
      values.map((value, index) => `${x(times[index]).toFixed(1)} ${y(value).toFixed(1)}`).join('L');
  return panel(
      title, legend,
      h('svg', {class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': `${title} over time`},
        [0, limit / 2, limit].map(
            value =>
                [h('line', {class: 'grid', x1: left, x2: width - right, y1: y(value), y2: y(value)}),
                 h('text', {x: left - 8, y: y(value) + 4, 'text-anchor': 'end'}, format(value))]),
        [[first, 'start'], [(first + last) / 2, 'middle'], [last, 'end']].map(
            ([time, anchor]) => h('text', {x: x(time), y: height - 7, 'text-anchor': anchor}, clockTime(time))),
        series.map(
            ({tone, values}) =>
                [h('path', {class: `area ${tone}`, d: `M${x(first)} ${y(0)}L${points(values)}L${x(last)} ${y(0)}Z`}),
                 h('path', {class: `line ${tone}`, d: `M${points(values)}`})])));
}
