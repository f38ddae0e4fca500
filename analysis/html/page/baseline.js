// The parts whose figures differ from their own in an earlier run.

/** Each part that changed by more than the tolerance, once, with its largest change; and how many were compared. */
function changedParts() {
  const names = {pcie: 'PCIe link', host: 'host memory', gpu: 'memory', nvlink: 'link to its peers', nic: 'NIC'};
  const accused = faults.filter((finding) => finding.basis === 'baseline').map(caseOf);
  // Under load a part may have one partner only, whose fault would pass for its own.
  const telling = (kase) => kase.main && !kase.latency && kase.load !== 'together' && !kase.scope;
  const parts = new Map();
  for (const kase of detailed.filter((each) => telling(each) || accused.includes(each))) {
    const change = (row) =>
        (hasFailed(row) ? -1 : (kase.latency ? row.before / row.value : row.value / row.before) - 1);
    const rows = rowsOf(kase).filter((row) => row.before > 0);
    for (const end of kase.scope ? ['src'] : ['src', 'dst']) {
      for (const own of groupBy(rows, (row) => (row[`${end}Port`] >= 0 ? row[`${end}Port`] : row[end])).values()) {
        const row = own.reduce((a, b) => (change(b) > change(a) ? b : a));
        const port = ports[row[`${end}Port`]];
        const rank = !kase.scope && ranks[row[end]];
        const name = !rank ? partName(kase, row) :
            port           ? `${port.node.name} NIC ${port.name}` :
                             `${rankName(rank.index)}: ${names[PART_OF_TEST[kase.test]] ?? kase.test}`;
        const known = parts.get(name);
        if (!known || Math.abs(change(row)) > Math.abs(known.change))
          parts.set(name, {name, kase, row, rank, change: change(row)});
      }
    }
  }
  const changed = [...parts.values()].filter((part) => Math.abs(part.change) > run.tolerance);
  return {compared: parts.size, changed: changed.sort((a, b) => a.change - b.change)};
}

function baselineSection() {
  if (!run.baseline) return null;
  const mostParts = 30;
  const {compared, changed} = changedParts();
  const percent = (change) => `${change > 0 ? '+' : ''}${(100 * change).toFixed(1)}%`;
  const isOf = (finding, {kase, row, rank}) => isRowOf(finding, kase, row) ||
      (rank && caseOf(finding)?.test === kase.test && finding.places.has(rank.node) &&
       (!finding.gpus.length || finding.gpus.includes(rank.gpu)));
  const view = html('div');

  function draw(chosen) {
    const isChosen = (part) => Boolean(chosen && isOf(chosen, part));
    const rows = [...changed].sort((a, b) => isChosen(b) - isChosen(a)).slice(0, mostParts).map((part) => {
      const {name, kase, row, rank, change} = part;
      return {
        class: classes(change < 0 && 'short', isChosen(part) && 'marked'),
        cells: [
          rank ? html('a', {href: addressOf({node: rank.node.name})}, name) : name, withUnit(kase, row.before),
          valueText(kase, row), percent(change), titleOf(kase)
        ]
      };
    });
    replace(
        view, rows.length > 0 && table(['Part', 'Before', 'Now', 'Change of speed', 'Case'], rows, {class: 'results'}),
        leftOut(changed.length, mostParts, 'parts'));
  }

  draw();
  return {
    id: 'baseline',
    title: 'Baseline',
    content: [
      html(
          'p', {},
          compared ? `${number(changed.length)} of ${counted(compared, 'part')} changed by more than ${
                         figure(100 * run.tolerance)}% since ${run.baseline}.` :
                     `No part could be compared with ${run.baseline}.`),
      view
    ],
    shows: (finding) => changed.some((part) => isOf(finding, part)),
    show: draw,
  };
}
