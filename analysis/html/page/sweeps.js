// Speed against size, with the engines of one kind of transfer on one chart.

function sweepChart(cases, chosen) {
  const hole = chosen && cases.includes(caseOf(chosen)) &&
      rowsOf(caseOf(chosen)).find((row) => isRowOf(chosen, caseOf(chosen), row));
  const up = linearAxis(unitOf(cases[0]), 0, greatest(cases.flatMap((kase) => [kase.median, ...kase.limits])));
  const lines = [...groupBy(cases, (kase) => kase.name)].map(
      ([name, series]) => ({
        name,
        points: series.map((kase) => ({
                             x: Math.log2(kase.bytes),
                             y: kase.median,
                             tip: `${titleOf(kase)}\nMedian of ${kase.count}: ${withUnit(kase, kase.median)}\nWorst: ${
                                 withUnit(kase, kase.worst)}`,
                           })),
      }));

  function annotate(chart) {
    const across = (kase) => chart.x(Math.log2(kase.bytes));
    if (hole) chart.add(ring({x: across(caseOf(chosen)) - 5, y: chart.y(hole.value) - 5, width: 10, height: 10}, true));
    return distinct(cases.flatMap((kase) => kase.limits)).map((limit) => {
      const held = cases.filter((kase) => kase.limits.includes(limit)).map(across);
      const text = `criteria: ${cases[0].latency ? 'at most' : 'at least'} ${withUnit(cases[0], limit)}`;
      return rule(
          chart, 'limit', text,
          {x1: least(held) - 14, x2: greatest(held) + 14, y1: chart.y(limit), y2: chart.y(limit)});
    });
  }

  return picture(
      cases[0].family, lineChart(sizeAxis(cases), up, lines, annotate),
      halvingNote(cases[0]) && note(halvingNote(cases[0])));
}

function sweepsSection() {
  const measured = run.cases.filter((kase) => kase.count > 0 && kase.bytes > 0);
  const swept =
      [...groupBy(measured, (kase) => `${kase.name} ${kase.unit}`).values()].filter((series) => series.length > 1);
  if (!swept.length) return null;
  const charts = [];
  for (const family of groupBy(swept, ([kase]) => `${kase.family} ${kase.unit}`).values()) {
    for (let first = 0; first < family.length; first += 10) charts.push(family.slice(first, first + 10).flat());
  }
  const view = html('div');
  const draw = (chosen) =>
      replace(view, html('div', {class: 'charts'}, charts.map((cases) => sweepChart(cases, chosen))));
  draw();
  return {
    id: 'sweeps',
    title: 'Size sweeps',
    content: [note('Medians over all parts. ce is the copy engine; sm and tma are kernels.'), view],
    shows: (finding) => Boolean(caseOf(finding)?.rows) && charts.flat().includes(caseOf(finding)),
    show: draw,
  };
}
