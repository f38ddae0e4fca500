// What the run ran on, how it was started, and what the page had no room for.

const isOfLog = (finding, log) => finding.logs.length ? finding.logs.includes(log.index) :
                                                        /^(log-|run-died)/.test(finding.code) && log.notes.length > 0;

/** An import has its logs, and of an inventory only what they mention. */
function logsTable(chosen) {
  const {count, list} = run.logs;
  if (!count) return null;
  const rows = list.map(
      (log) => ({
        class: chosen && isOfLog(chosen, log) ? 'marked' : '',
        cells: [
          log.file, log.line, `${log.tool} ${log.version}`, log.nodes, log.notes.map((text) => html('div', {}, text))
        ]
      }));
  return [
    table(['File', 'Line', 'Tool', 'Nodes', 'Notes'], rows),
    leftOut(count, list.length, 'runs, which the JSON export lists')
  ];
}

function inventorySection() {
  if (isCabling) return null;
  const properties = run.properties.flatMap(
      ({name, values}) => [...values].sort((a, b) => b.count - a.count).map(({value, count, nodes: list}, i) => {
        const where = count === nodes.length && count > 1 ? `all ${number(count)}` : list;
        return i === 0 ? [name, value, where] :
                         [html('b', {}, '≠ differs'), html('b', {}, value), html('b', {}, where)];
      }));
  const logs = html('div', {}, logsTable());
  return {
    id: 'inventory',
    title: run.logs.count ? 'Logs' : 'Inventory',
    content: [
      logs,
      properties.length > 0 && table(['Property', 'Value', 'Nodes'], properties),
      html('h3', {}, 'Provenance'),
      table(['Item', 'Value'], Object.entries(run.provenance)),
      run.criteria && [html('h3', {}, 'Criteria'), html('pre', {}, run.criteria)],
    ],
    shows: (finding) => run.logs.list.some((log) => isOfLog(finding, log)),
    show: (finding) => replace(logs, logsTable(finding)),
  };
}

function leftOutSection() {
  const brief = run.cases.filter((kase) => !kase.rows);
  if (!brief.length) return null;
  const names = [...groupBy(brief, (kase) => kase.name)].map(
      ([name, sizes]) => html('li', {}, `${name}: ${sizes.map((kase) => kase.size).join(', ')}`));
  return {
    id: 'left-out',
    title: 'Left out for size',
    content: [
      html(
          'p', {},
          `The verdict uses every figure. For ${number(brief.length)} of the ${
              counted(run.cases.length, 'case')}, this page has only the median and the worst; `,
          html('code', {}, 'fabricvet export'), ' has every row.'),
      html('ul', {}, names)
    ],
  };
}
