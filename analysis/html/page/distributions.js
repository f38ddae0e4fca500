// How the parts of each class of link are spread, beside the floors that their hardware sets.

function distribution(kase) {
  const all = rowsOf(kase);
  const rows = all.filter((row) => isFigure(row.value));
  const failed = all.length > rows.length && ` ${all.length - rows.length} more failed.`;
  if (!rows.length) return picture(titleOf(kase), note('No part gave a figure.'));
  const across = linearAxis(unitOf(kase), 0, 1.02 * greatest([kase.best, kase.worst, ...kase.floors.flat()]));
  const chart = histogram(across, rows, (row) => row.value, (row) => rowTip(kase, row));
  for (const [warn, fail] of kase.floors) {
    verticalLine(chart, warn, LINES[4], `Warns below ${valueText(kase, warn)}`, '5 3');
    chart.add(label(chart.x(warn) - 4, chart.top - 4, '▲ warn', 'start'));
    if (!fail) continue;
    verticalLine(chart, fail, LINES[1], `Fails below ${valueText(kase, fail)}`);
    chart.add(label(chart.x(fail) + 4, chart.top - 4, 'fail ✕', 'end'));
  }
  const floors = kase.floors.length ? '' : ' No hardware floor applies.';
  return picture(
      titleOf(kase), chart.root,
      html(
          'p', {class: 'legend'}, `Median of ${rows.length.toLocaleString('en')}: ${valueText(kase, kase.median)}.`,
          failed, floors));
}

function distributionsSection() {
  if (!detailed.length) return null;
  const view = html('div');
  const which = chooser('Case', detailed, titleOf, firstOf(detailed), draw);
  const classes = [...groupBy(detailed, (kase) => kase.test).values()].flatMap((cases) => {
    const floored = cases.filter((kase) => kase.largest && kase.floors.length);
    return floored.length ? floored : [firstOf(cases)];
  });

  function draw() {
    const kase = which.item;
    const worst = rowsOf(kase).slice(0, 6).map((row) => [partName(kase, row), valueText(kase, row.value)]);
    const others = classes.filter((each) => each !== kase).map(distribution);
    replace(
        view,
        html('div', {class: 'charts'}, distribution(kase), table(['Worst in this case', 'Figure'], worst), others));
  }

  draw();
  return {
    id: 'distributions',
    title: 'Distributions',
    content: [controls(which), view],
    cases: detailed,
    show({kase}) {
      which.item = kase;
      draw();
    },
  };
}
