// How the parts of each class of link are spread, beside the criteria's limits and the floors of their hardware.

/** The case's limits and floors, each as a kind of rule, a value and a text. */
function rulesOf(kase) {
  const most = kase.latency ? 'at most' : 'at least';
  return [
    ...kase.limits.map((limit) => ['limit', limit, `criteria: ${most} ${withUnit(kase, limit)}`]),
    ...kase.floors.flatMap(
        ([
          warn, fail
        ]) => [['warn', warn, `hardware warns below ${figure(warn)}`], ['fail', fail, `fails below ${figure(fail)}`]]),
  ].filter(([, value]) => value > 0);
}

function distribution(kase, chosen) {
  const rows = rowsOf(kase).filter((row) => !hasFailed(row));
  if (!rows.length) return picture(titleOf(kase), note('No part has a result.'));
  const rules = rulesOf(kase);
  const across =
      linearAxis(unitOf(kase), 0, 1.02 * greatest([kase.best, kase.worst, ...rules.map(([, value]) => value)]));
  const chart = histogram(across, rows, (row) => row.value, (group) => {
    const worst = worstOf(kase, group);
    return {
      fill: SHADES[shadeOf(kase, worst)].fill,
      'data-tip': rowTip(kase, worst) + (group.length > 1 ? `\nand ${number(group.length - 1)} more` : ''),
      marked: chosen && group.some((row) => isRowOf(chosen, kase, row)),
    };
  });
  const legend = rules.map(
      ([kind, value, text]) =>
          rule(chart, kind, text, {x1: chart.x(value), x2: chart.x(value), y1: chart.top, y2: chart.bottom}));
  const summary = [
    `Median of ${number(rows.length)}: ${withUnit(kase, kase.median)}.`,
    kase.failed > 0 && `${number(kase.failed)} more failed.`, halvingNote(kase)
  ];
  return picture(
      titleOf(kase), chart.root, html('p', {class: 'legend'}, html('span', {}, joined(summary, ' ')), legend));
}

function distributionsSection() {
  if (!run.cases.length) return null;
  const view = html('div');
  const which = chooser('Case', run.cases, titleOf, firstOf(run.cases), draw);
  const others = run.cases.filter(
      (kase) => kase.rows?.count > 1 &&
          (kase.limits.length ? kase.largest : kase.main && !kase.latency && kase.load !== 'together'));
  const charts = new Map(others.slice(0, 12).map((kase) => [kase, distribution(kase)]));

  function worstTable(kase, chosen) {
    const isChosen = (row) => Boolean(chosen) && isRowOf(chosen, kase, row);
    const worse = worseIn(kase);
    const rows =
        [...rowsOf(kase)]
            .sort((a, b) => isChosen(b) - isChosen(a) || worse(a, b))
            .slice(0, 6)
            .map((row) => ({
                   class: classes(fallsShort(row) && 'short', isChosen(row) && 'marked'),
                   cells: [
                     partName(kase, row), [fallsShort(row) && '▼ ', valueText(kase, row)], expectationText(kase, row),
                     ...(kase.halved === 'always' ? [hasFailed(row) ? '' : figure(2 * row.value)] : [])
                   ]
                 }));
    return table(
        ['Worst in this case', 'Figure', 'Expected', ...(kase.halved === 'always' ? ['In the log'] : [])], rows,
        {id: 'worst'});
  }

  function draw(chosen) {
    const kase = which.item;
    const summary = () =>
        [kase.count > 0 && `Median of ${number(kase.count)}: ${withUnit(kase, kase.median)}. `,
         kase.example && `Worst: ${valueText(kase, kase.example)}, at ${kase.example.where}. `];
    const first = kase.rows ?
        [distribution(kase, chosen), worstTable(kase, chosen)] :
        picture(titleOf(kase), html('p', {}, summary(), 'The page has no room for each part\'s figure in this case.'));
    replace(
        view,
        html('div', {class: 'charts'}, first, [...charts].filter(([each]) => each !== kase).map(([, chart]) => chart)));
  }

  const choose = (kase, chosen) => {
    which.item = kase;
    draw(chosen);
  };
  draw();
  return {
    id: 'distributions',
    title: 'Distributions',
    content: [
      controls(which), shadeLegend(), view,
      leftOut(others.length, charts.size, 'cases with limits, which the list above offers')
    ],
    shows: (finding) => caseOf(finding)?.rows?.count > 0,
    show: (finding) => choose(caseOf(finding), finding),
    choose,
  };
}
