// Axes, and lines on them.

/** Round ticks that cover the range. */
function linearAxis(title, low, high) {
  const rough = (high - low || 1) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first);
  const ticks = Array.from({length: count + 1}, (_, i) => (first + i) * step).map((at) => [at, figure(at)]);
  return {title, ticks, low: first * step, high: (first + count) * step};
}

/** An empty chart, with the functions that place a value on it. */
function frame(across, up, {width = 510, height = 230} = {}) {
  const [left, right, top, bottom] = [56, width - 18, 16, height - 36];
  const x = (value) => left + ((value - across.low) / (across.high - across.low)) * (right - left);
  const y = (value) => bottom - ((value - up.low) / (up.high - up.low)) * (bottom - top);
  const rule = (x1, y1, x2, y2) => svg('line', {class: 'grid', x1, y1, x2, y2});
  const root = canvas(
      width, height,
      across.ticks.map(([at, text]) => [rule(x(at), top, x(at), bottom), label(x(at), bottom + 14, text)]),
      up.ticks.map(([at, text]) => [rule(left, y(at), right, y(at)), label(left - 5, y(at) + 4, text, 'end')]),
      label((left + right) / 2, height - 5, across.title),
      label(-(top + bottom) / 2, 11, up.title, 'middle', {transform: 'rotate(-90)'}));
  return {root, x, y, top, bottom, add: (...marks) => fill(root, {}, marks)};
}

/** Each line has a name and points of x, y and tip. Returns the chart and its legend. */
function lineChart(across, up, lines) {
  const chart = frame(across, up);
  const legend = html('div', {class: 'legend'});
  lines.forEach(({name, points}, i) => {
    const colour = LINES[i % LINES.length];
    const marker = (x, y, scale, more = {}) =>
        svg('path',
            {d: SHAPES[i % SHAPES.length], fill: colour, transform: `translate(${x} ${y}) scale(${scale})`, ...more});
    chart.add(
        svg('polyline', {
          points: points.map((p) => `${chart.x(p.x)},${chart.y(p.y)}`).join(' '),
          fill: 'none',
          stroke: colour,
          'stroke-width': 1.5
        }),
        points.map((p) => marker(chart.x(p.x), chart.y(p.y), points.length > 40 ? 0.6 : 1, {'data-tip': p.tip})));
    legend.append(html('span', {}, canvas(10, 10, marker(5, 5, 1)), name));
  });
  return [chart.root, legend];
}

/**
 * How many values fall in each stretch of an axis. Counts are on a log scale, so that one part among thousands shows.
 */
function histogram(across, items, valueOf, tipOf) {
  const bins = 60;
  const width = (across.high - across.low) / bins;
  const groups = groupBy(items, (item) => Math.min(bins - 1, Math.floor((valueOf(item) - across.low) / width)));
  const decades = Math.max(1, Math.ceil(Math.log10(greatest([...groups.values()].map((group) => group.length)))));
  const ticks = Array.from({length: decades + 1}, (_, i) => [i, String(10 ** i)]);
  const chart = frame(across, {title: 'count (log scale)', low: -0.5, high: decades, ticks}, {height: 180});
  for (const [bin, group] of groups) {
    const [from, to] = [across.low + bin * width, across.low + (bin + 1) * width];
    const top = chart.y(Math.log10(group.length));
    const tip =
        [...group.slice(0, 4).map(tipOf), ...(group.length > 4 ? [`and ${group.length - 4} more`] : [])].join('\n');
    chart.add(svg('rect', {
      x: chart.x(from),
      y: top,
      width: chart.x(to) - chart.x(from) - 1,
      height: chart.bottom - top,
      fill: LINES[0],
      'data-tip': tip
    }));
  }
  return chart;
}

function verticalLine(chart, at, colour, tip, dashes = 'none') {
  const x = chart.x(at);
  chart.add(svg('line', {
    x1: x,
    x2: x,
    y1: chart.top,
    y2: chart.bottom,
    stroke: colour,
    'stroke-width': 2,
    'stroke-dasharray': dashes,
    'data-tip': tip
  }));
}
