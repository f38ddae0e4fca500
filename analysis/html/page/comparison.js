// The library against raw copies, as `fabricvet compare` has it.

function comparisonSection() {
  if (!run.comparison) return null;
  const {library, troubles, explanations, lacking, pairs, collectives, curves, crossovers} = run.comparison;
  const ratioText = (ratio) => ratio.toFixed(2);
  const reasons = (title, list) => list.length > 0 && [
    html('h3', {}, title),
    html(
        'ul', {class: 'reasons'},
        list.map(({code, text, nodes}) => html('li', {}, html('b', {}, `${code}: `), text, nodes && ` On ${nodes}.`)))
  ];

  function ratioChart(terms, entries, nameOf) {
    const sized = entries.filter((entry) => entry.bytes > 0);
    if (distinct(sized.map((entry) => entry.bytes)).length < 2) return null;
    const lines = [...groupBy(sized, nameOf)].map(
        ([name, series]) => ({
          name,
          points: series.map((entry) => ({
                               x: Math.log2(entry.bytes),
                               y: entry.ratio,
                               tip: `${entry.size}: ${library} ${figure(entry.library)} against ${entry.against} ${
                                   figure(entry.raw)} GB/s (${ratioText(entry.ratio)})`
                             }))
        }));
    return picture(
        terms,
        lineChart(sizeAxis(sized), linearAxis('ratio', 0, greatest([1, ...sized.map((entry) => entry.ratio)])), lines));
  }

  /** Of each kind of transfer, the largest size. */
  function ratioTable(id, entries, against) {
    const largest =
        [...groupBy(entries, (entry) => `${entry.terms} ${entry.against}`).values()].map((sizes) => sizes.at(-1));
    const rows = largest.map(
        (entry) =>
            [entry.terms, entry.size, number(entry.count), figure(entry.library),
             `${figure(entry.raw)} (${entry.against})`, html('b', {}, ratioText(entry.ratio)),
             `${ratioText(entry.lowest)} at ${entry.where}`]);
    return rows.length > 0 &&
        table(['Transfer', 'Size', 'Count', `${library}, GB/s`, against, 'Ratio', 'Lowest ratio'], rows,
              {id, class: 'results'});
  }

  const cell = (value) => (isFigure(value) ? figure(value) : '');
  const failures = faults.filter((finding) => finding.severity === 'fail');
  return {
    id: 'comparison',
    title: `${library} against raw copies`,
    content: [
      failures.length > 0 &&
          html(
              'div', {class: 'whole fail'},
              html(
                  'p', {},
                  html(
                      'b', {},
                      `The run failed. A slow link slows ${
                          library} and raw copies alike, so a usual ratio does not clear it.`)),
              findingLines(failures, 4)),
      reasons(`Trouble in ${library}`, troubles),
      reasons('What explains the ratios', explanations),
      lacking.length > 0 && [html('h3', {}, 'Not compared'), lacking.map((text) => html('p', {}, text))],
      pairs.length + collectives.length > 0 && html('h3', {}, 'Medians at the largest size, in one direction'),
      ratioTable('ratios', pairs, 'Raw copy, GB/s'),
      ratioTable('bounds', collectives, 'Its links allow, GB/s'),
      html(
          'div', {class: 'charts'},
          [...groupBy(pairs, (entry) => entry.terms)].map(
              ([terms, entries]) => ratioChart(terms, entries, (entry) => `${library} ÷ ${entry.against}`)),
          ratioChart(
              'busbw ÷ what the links allow for a ring', collectives,
              (entry) => entry.terms.replace(/^collective /, ''))),
      curves.length > 0 &&
          table(
              ['Size sweep', 'Start-up, µs', 'Plateau, GB/s'],
              curves.map(({name,
                           startup,
                           plateau,
                           levelled}) => [name, cell(startup), [cell(plateau), !levelled && ', still rising']])),
      crossovers.map((text) => html('p', {}, text)),
    ],
  };
}
