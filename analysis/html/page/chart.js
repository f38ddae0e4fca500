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
  const grid = (x1, y1, x2, y2) => svg('line', {class: 'grid', x1, y1, x2, y2});
  const root = canvas(
      width, height,
      across.ticks.map(([at, text]) => [grid(x(at), top, x(at), bottom), label(x(at), bottom + 14, text)]),
      up.ticks.map(([at, text]) => [grid(left, y(at), right, y(at)), label(left - 5, y(at) + 4, text, 'end')]),
      label((left + right) / 2, height - 5, across.title),
      label(-(top + bottom) / 2, 11, up.title, 'middle', {transform: 'rotate(-90)'}));
  return {root, x, y, top, bottom, add: (...marks) => fill(root, {}, marks)};
}

/** Each line has a name and points of x, y and tip. `annotate` may draw more, and returns more of the legend. */
function lineChart(across, up, lines, annotate) {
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
  return [chart.root, fill(legend, {}, [annotate?.(chart)])];
}

/**
 * How many values fall in each stretch of an axis. Counts are on a log scale, so that one part among thousands shows.
 * `barOf` gives the attributes of a bar from its items.
 */
function histogram(across, items, valueOf, barOf) {
  const bins = 60;
  const width = (across.high - across.low) / bins;
  const groups = groupBy(items, (item) => Math.min(bins - 1, Math.floor((valueOf(item) - across.low) / width)));
  const decades = Math.max(1, Math.ceil(Math.log10(greatest([...groups.values()].map((group) => group.length)))));
  const ticks = Array.from({length: decades + 1}, (_, i) => [i, String(10 ** i)]);
  const chart = frame(across, {title: 'count (log scale)', low: -0.5, high: decades, ticks}, {height: 170});
  for (const [bin, group] of groups) {
    const [from, to] = [across.low + bin * width, across.low + (bin + 1) * width];
    const [x, y] = [chart.x(from), chart.y(Math.log10(group.length))];
    const {marked, ...more} = barOf(group);
    const box = {x, y, width: chart.x(to) - x - 1, height: chart.bottom - y};
    chart.add(svg('rect', {...box, stroke: '#456', 'stroke-width': 0.6, ...more}), marked && ring(box, true));
  }
  return chart;
}

/** Around a part that a finding names. It is `marked` for the finding that the reader has followed. */
function ring({x, y, width, height}, marked) {
  const box = {x: x - 2, y: y - 2, width: width + 4, height: height + 4, rx: 3};
  return [svg('rect', {class: 'halo', ...box}), svg('rect', {class: classes('ring', marked && 'marked'), ...box})];
}

const RULES = {
  limit: {stroke: '#000', 'stroke-width': 2},
  fail: {stroke: '#b34700', 'stroke-width': 2, 'stroke-dasharray': '7 3'},
  warn: {stroke: '#c98a00', 'stroke-width': 2, 'stroke-dasharray': '2 3'},
};

/** A line of one of the RULES, and its entry for the legend, where no two labels can overlap. */
function rule(chart, kind, text, ends) {
  chart.add(svg('line', {class: `rule ${kind}`, ...RULES[kind], ...ends, 'data-tip': text}));
  return html('span', {}, canvas(18, 8, svg('line', {...RULES[kind], x1: 0, x2: 18, y1: 4, y2: 4})), text);
}

/** An axis of sizes, for items with `bytes` and `size`. */
function sizeAxis(items) {
  const sizes = [...new Map(items.map(({bytes, size}) => [Math.log2(bytes), size]))].sort((a, b) => a[0] - b[0]);
  const [low, high] = [sizes[0][0], sizes.at(-1)[0]];
  const ticks = [];
  for (const size of sizes) {
    if (!ticks.length || size[0] - ticks.at(-1)[0] >= (high - low) / 7) ticks.push(size);
  }
  return {title: 'size (log scale)', low, high, ticks};
}
