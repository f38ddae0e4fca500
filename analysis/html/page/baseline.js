// Each part's figure against its own in an earlier run.

function baselineSection() {
  const cases = detailed.filter((kase) => kase.count > 0 && kase.rows.before.some(isFigure));
  if (!cases.length) return null;
  const percent = (change) => `${change > 0 ? '+' : ''}${change.toFixed(1)}%`;

  /** Worst first. */
  function changesOf(kase) {
    return rowsOf(kase)
        .filter((row) => isFigure(row.value) && row.before > 0)
        .map((row) => ({...row, change: 100 * (row.value / row.before - 1)}))
        .sort((a, b) => merit(kase, a.change) - merit(kase, b.change));
  }

  const overview = cases.map((kase) => [kase, changesOf(kase)])
                       .filter(([, rows]) => rows.length)
                       .map(([kase, rows]) => ({kase, worst: rows[0], median: rows[rows.length >> 1].change}))
                       .sort(
                           (a, b) => a.kase.latency - b.kase.latency ||
                               merit(a.kase, a.worst.change) - merit(b.kase, b.worst.change));
  if (!overview.length) return null;
  const view = html('div');
  // A collective falls as far as its slowest link, and the link's own case names the part.
  const link =
      overview.find(({kase, worst}) => kase.test !== 'collective' && worst.change / overview[0].worst.change > 0.8);
  const which = chooser('Case', cases, titleOf, (link ?? overview[0]).kase, draw);

  function draw() {
    const kase = which.item;
    const rows = changesOf(kase);
    const changes = rows.map((row) => row.change);
    const across =
        linearAxis(`change in ${unitOf(kase)} (%)`, Math.min(-10, least(changes)), Math.max(10, greatest(changes)));
    const chart = histogram(across, rows, (row) => row.change, (row) => `${rowTip(kase, row)}, ${percent(row.change)}`);
    verticalLine(chart, 0, '#000', 'No change', '2 3');
    const worst = rows.slice(0, 6).map(
        (row) => [partName(kase, row), valueText(kase, row.before), valueText(kase, row.value), percent(row.change)]);
    replace(
        view,
        html(
            'div', {class: 'charts'}, picture(titleOf(kase), chart.root),
            table(['Worst in this case', 'Before', 'Now', 'Change'], worst)));
  }

  draw();
  const lines = overview.slice(0, 10).map(
      ({kase, worst, median}) => [titleOf(kase), percent(median), percent(worst.change), partName(kase, worst)]);
  return {
    id: 'baseline',
    title: 'Baseline',
    content: [
      note(`Change since ${run.baseline}.`), controls(which), view,
      table(['Cases that fell most', 'Median change', 'Worst change', 'Where'], lines)
    ],
    cases,
    show({kase}) {
      which.item = kase;
      draw();
    },
  };
}
