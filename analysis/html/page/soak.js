// Speeds, stalls and error counters over the time of the run.

function soakSection() {
  if (!run.soak) return null;
  const {courses, stalls, stallCount, counters} = run.soak;
  if (!courses.length && !stalls.length && !counters.length) return null;
  const end = greatest([
    ...courses.map((course) => course.points.at(-1).at),
    ...stalls.map((stall) => stall.at + stall.seconds),
    ...counters.map((counter) => counter.points.at(-1)[0]),
  ]);
  const [unit, seconds] = end > 3 * 3600 ? ['h', 3600] : end > 300 ? ['min', 60] : ['s', 1];
  const across = linearAxis(`time into the run (${unit})`, 0, end / seconds);
  const moment = (at) => `${figure(at / seconds)} ${unit}`;

  const speeds = courses.map(({name, points}) => {
    const line = (key, who) => ({
      name: `${key} link`,
      points: points.map(
          (p) => ({x: p.at / seconds, y: p[key], tip: `${who(p)}: ${figure(p[key])} GB/s at ${moment(p.at)}`})),
    });
    const up = linearAxis('GB/s', 0, greatest(points.map((point) => point.median)));
    return picture(name, lineChart(across, up, [line('median', () => 'Median'), line('lowest', (p) => p.part)]));
  });

  function stallChart() {
    const chart = frame(across, linearAxis('length (s)', 0, stalls[0].seconds));
    chart.add(stalls.map((stall) => {
      const y = chart.y(stall.seconds);
      const tip = `${stall.what}: stalled for ${figure(stall.seconds)} s at ${moment(stall.at)}`;
      return svg(
          'rect',
          {x: chart.x(stall.at / seconds) - 2, y, width: 4, height: chart.bottom - y, fill: LINES[1], 'data-tip': tip});
    }));
    return picture(
        stallCount > stalls.length ? `The ${stalls.length} longest of ${stallCount} stalls` :
                                     counted(stallCount, 'stall'),
        chart.root);
  }

  function counterChart() {
    const rise = ({points}) => points.at(-1)[1] - points[0][1];
    const shown = [...counters].sort((a, b) => rise(b) - rise(a)).slice(0, LINES.length);
    const lines = shown.map(
        ({name, points}) => ({
          name,
          points: points.map(([at, value]) => ({x: at / seconds, y: value, tip: `${name}: ${value} at ${moment(at)}`})),
        }));
    const up = linearAxis('count', 0, greatest(lines.flatMap((line) => line.points.map((point) => point.y))));
    return picture(
        shown.length < counters.length ? `The ${shown.length} error counters that rose most` : 'Error counters',
        lineChart(across, up, lines));
  }

  return {
    id: 'soak',
    title: 'Over time',
    shows: (finding) => /stall|sag|rising-errors|flap/.test(finding.code),
    content: [
      courses.length > 0 && !stalls.length && note('No stall was recorded.'),
      html('div', {class: 'charts'}, speeds, stalls.length > 0 && stallChart(), counters.length > 0 && counterChart()),
      courses.length > 0 && note('Each point covers up to 1/120 of the run.'),
    ],
  };
}
