// Speed against size, with the engines of one kind of transfer on one chart.

function sweepChart(cases) {
  const sizes = [...new Map(cases.map((kase) => [Math.log2(kase.bytes), kase.size]))].sort((a, b) => a[0] - b[0]);
  const [low, high] = [sizes[0][0], sizes.at(-1)[0]];
  const ticks = [];
  for (const size of sizes) {
    if (!ticks.length || size[0] - ticks.at(-1)[0] >= (high - low) / 7) ticks.push(size);
  }
  const up = linearAxis(unitOf(cases[0]), 0, greatest(cases.map((kase) => kase.median)));
  const lines = [...groupBy(cases, (kase) => kase.name)].map(
      ([name, series]) => ({
        name,
        points: series.map((kase) => ({
                             x: Math.log2(kase.bytes),
                             y: kase.median,
                             tip: `${titleOf(kase)}\nMedian of ${kase.count}: ${valueText(kase, kase.median)}\nWorst: ${
                                 valueText(kase, kase.worst)}`,
                           })),
      }));
  return picture(cases[0].family, lineChart({title: 'size (log scale)', low, high, ticks}, up, lines));
}

function sweepsSection() {
  const measured = run.cases.filter((kase) => kase.count > 0 && kase.bytes > 0);
  const swept =
      [...groupBy(measured, (kase) => `${kase.name} ${kase.unit}`).values()].filter((series) => series.length > 1);
  if (!swept.length) return null;
  const charts = [];
  for (const family of groupBy(swept, ([kase]) => `${kase.family} ${kase.unit}`).values()) {
    for (let first = 0; first < family.length; first += 10)
      charts.push(sweepChart(family.slice(first, first + 10).flat()));
  }
  return {
    id: 'sweeps',
    title: 'Size sweeps',
    content: [
      note('Medians over all parts. ce is the copy engine; sm and tma are kernels.'),
      html('div', {class: 'charts'}, charts)
    ],
  };
}
