// The nodes under their switches.

function mapSection(selectNode) {
  const dense = run.nodes.length > 128;
  const summaries = (findings) => findings.slice(0, 5).map((finding) => finding.summary);
  // Where all names begin alike, as in node0001, a healthy cell has room for the number only.
  const stem = (node) => node.name.replace(/\d+$/, '');
  const numbered = run.nodes.length > 16 &&
      run.nodes.every((node) => stem(node) && stem(node) !== node.name && stem(node) === stem(run.nodes[0]));
  const cells = new Map();

  function cellOf(node) {
    const state = stateOf(node.findings);
    const short = numbered ? node.name.slice(stem(node).length) : node.name;
    const tip = [node.name, ...(node.findings.length ? summaries(node.findings) : ['No finding names it.'])].join('\n');
    const text = dense ? state !== 'ok' && signed(state, node.name) : signed(state, short);
    const cell =
        html('button', {class: `node ${state}`, 'data-node': node.name, 'data-tip': tip, 'aria-label': tip}, text);
    cell.addEventListener('click', () => selectNode(node));
    cells.set(node, cell);
    return cell;
  }

  function leafOf([name, nodes]) {
    const findings =
        run.findings.filter((finding) => finding.part === 'switch' && name.split(',').includes(finding.leaf));
    const state = stateOf(findings);
    const tip =
        [`${name || 'No switch is known'}: ${counted(nodes.length, 'node')}`, ...summaries(findings)].join('\n');
    return html(
        'div', {class: `leaf ${state}`}, html('b', {'data-tip': tip}, signed(state, name || 'nodes')),
        html('div', {}, nodes.map(cellOf)));
  }

  const leaves = [...groupBy(nodesBySwitch, (node) => node.leaf)];
  return {
    id: 'map',
    title: 'Cluster map',
    content: [
      note(
          'Nodes by switch. ✕ failure, ▲ warning, plain: no finding. Click a node to choose it in the sections below.'),
      html(
          'div',
          {class: dense && leaves.length > 8 ? 'leaves dense' :
               dense                         ? 'dense' :
                                               'leaves'},
          leaves.map(leafOf)),
    ],
    show({nodes}) {
      const found = new Set(nodes);
      for (const [node, cell] of cells) cell.classList.toggle('found', found.has(node));
    },
    reveal: (node) => cells.get(node).scrollIntoView({block: 'center'}),
  };
}
