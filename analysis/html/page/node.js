// One node: its parts as they are connected, each with its figures, state and identity.

/** The kind of part that each test depends on most. */
const PART_OF_TEST = {
  host: 'pcie',
  staging: 'host',
  local: 'gpu',
  p2p: 'nvlink',
  rack: 'nvlink',
  net: 'nic'
};

/** Whether the finding is of this part of the node. A part has a `kind`, `gpus`, and for a NIC its `port`. */
function isOfPart(finding, node, {kind, gpus, port}) {
  const ofPair = finding.part === 'pair';
  // The path from a GPU to its NIC is of PCIe, but its figures are the NIC's.
  const byTest = isShared(finding) || ofPair || (finding.part === 'pcie' && caseOf(finding)?.test === 'net');
  const by = byTest ? PART_OF_TEST[caseOf(finding)?.test] : finding.part.replace(/^rack$/, 'nvswitch');
  if (by !== kind && !(by === 'host' && kind === 'gpu' && run.source === 'cpu')) return false;
  if (port && finding.nics.length && !ofPair) return finding.nics.includes(port.name);
  const named = ofPair ? finding.gpus.filter((_, i) => finding.nodes[i] === node.name) : finding.gpus;
  return (!named.length && port?.fabric !== 0) || named.some((gpu) => gpus.includes(gpu));
}

/**
 * The figures of a part in the first of the cases that has any. Each is a word, a case, an end and a row. Of a part
 * that serves several ranks, they are those of the best, since one slow user says nothing of it.
 */
function readingsOf(part, cases, ends) {
  for (const kase of cases) {
    const keys = isByPort(kase) ? (part.port ? [part.port.index] : []) : part.ranks.map((rank) => rank.index);
    const readings = Object.entries(ends).flatMap(([word, end]) => {
      const row = keys.flatMap((key) => bestRows(kase, end).get(key) ?? []).sort(worseIn(kase)).at(-1);
      return row ? [{word, kase, end, row}] : [];
    });
    if (readings.length) return readings;
  }
  return [];
}

/** A finding's own case comes first, so that the part shows what it is accused of. */
function readingsFor(part) {
  const of = (test, accepts, ends) => {
    const fits = (kase) => kase?.rows?.count > 0 && kase.test === test;
    const accused = part.findings.filter((finding) => finding.severity in SIGNS).map(caseOf).filter(fits);
    const main = detailed.filter((kase) => fits(kase) && kase.main && !kase.latency);
    const together = part.kind === 'pcie-switch' || (part.kind === 'host' && test === 'host');
    const [wanted, other] =
        [together, !together].map((load) => main.filter((kase) => (kase.load === 'together') === load));
    return readingsOf(part, [...accused, ...wanted, ...(together ? [] : other)].filter(accepts), ends);
  };
  const any = () => true;
  const host = () => ['h2d', 'd2h'].flatMap(
      (op) => of('host', (kase) => kase.op === op, {[part.kind === 'pcie' ? op : `${op} together`]: 'src'}));
  const bothWays = {out: 'src', in : 'dst'};
  switch (part.kind) {
    case 'host': return [...host(), ...of('staging', any, {staging: 'src'})];
    case 'pcie-switch':
    case 'pcie': return host();
    case 'gpu': return of('local', any, {copy: 'src'});
    case 'nvlink': return [...of('p2p', any, bothWays), ...of('rack', any, {'rack out': 'src', 'rack in': 'dst'})];
    case 'nvswitch': return [...of('p2p', any, {best: 'src'}), ...of('rack', any, {rack: 'src'})];
    case 'nic': return of('net', any, bothWays);
    default: return [];
  }
}

/** A part that several GPUs share has no place of its own among them. */
function readingLine({word, kase, end, row}, shared) {
  const shade = SHADES[shadeOf(kase, row)];
  return html(
      'div', {class: 'reading', 'data-tip': `${titleOf(kase)}\n${rowTip(kase, row)}`}, `${word} `,
      html(
          'b', {class: shade.dark ? 'light' : '', style: `background: ${shade.fill}`},
          valueText(kase, row).replace(' GB/s', ''), kase.halved && ' ½'),
      ' ', joined([expectationText(kase, row).replace(' give', ''), !shared && placeText(kase, end, row)], ' · '));
}

const labelled = (name, value) => value !== '' && value !== -1 && `${name} ${value}`;

/** Each part has a column, the first and the last of its rows, a title, and facts. A row is a GPU or a NIC. */
function layOut(node) {
  const gpus = recordsOf(run.ranks, {indices: node.ranks.map((rank) => rank.index)}).sort((a, b) => a.gpu - b.gpu);
  const nics = recordsOf(run.ports, {indices: node.ports.map((port) => port.index)});
  const users = (port) => gpus.filter((gpu) => port.fabric && (gpu.gpu === port.gpu || gpu.port === port.name));
  const devices = [
    ...gpus.map((gpu) => ({...gpu, ranks: [gpu]})),
    ...nics.map(
        (port) => ({...port, nic: port, ranks: [], numa: port.numa < 0 ? users(port)[0]?.numa ?? -1 : port.numa})),
  ];
  const parts = [];
  let row = 0;
  const add = (kind, columnName, members, title, facts, more = {}) => parts.push({
    kind,
    column: columnName,
    first: row,
    last: row,
    ranks: members,
    gpus: members.map((gpu) => gpu.gpu),
    title,
    facts,
    ...more
  });
  const place = (device) => [device.pci, labelled('slot', device.slot), labelled('serial', device.serial)];

  function addGpu(gpu) {
    const name = `${run.device} ${gpu.gpu}`;
    if (run.source !== 'cpu')
      add('pcie', 'link', [gpu], gpu.link === 'C2C' ? 'C2C link' : 'PCIe link', [gpu.link !== 'C2C' && gpu.link]);
    add('gpu', 'device', [gpu], name, [
      gpu.fault, gpu.model, ...place(gpu), labelled('module', gpu.module), gpu.uuid, gpu.rises,
      labelled('Xid', gpu.xids)
    ]);
    add('nvlink', 'peers', [gpu], gpu.nvlinks > 0 ? `NVLinks: ${gpu.nvlinks} up` : 'Peer copies', [gpu.peers],
        {optional: gpu.nvlinks <= 0});
    ++row;
    if (nics.some((port) => users(port).includes(gpu))) return;
    // No port is known, as in a log.
    const network = {kind: 'nic', ranks: [gpu], findings: []};
    if (!readingsFor(network).length) return;
    add('nic', 'link', [gpu], `Network at ${name}`, []);
    ++row;
  }

  function addNic(port) {
    const served = users(port).map((gpu) => gpu.gpu).join(',');
    const facts = [
      port.state, port.link, ...place(port), labelled('GUID', port.guid), labelled('firmware', port.firmware),
      port.rises
    ];
    add('nic', 'link', users(port), `NIC ${port.name}${served && ` of ${run.device} ${served}`}`,
        [!port.fabric && 'outside the fabric', ...facts], {port, span: 2});
    const leaves = nodeGroups.find((group) => group.nodes.includes(node)).leaves;
    const leaf = switchNamed.get(port.leaf) ?? (port.fabric && leaves.length === 1 && leaves[0]);
    if (leaf)
      add('cable', 'peers', users(port), `cable to ${leaf.name}`,
          [
            labelled('port', port.leafPort),
            stateOf(leaf.findings) !== 'ok' && `finding #${leaf.findings[0].number} concerns that switch`
          ],
          {port, leaf});
    ++row;
  }

  const spanning = (kind, columnName, members, title, facts, body) => {
    const first = row;
    body();
    if (title) add(kind, columnName, members.flatMap((device) => device.ranks), title, facts, {first, last: row - 1});
  };
  for (const [numa, near] of [...groupBy(devices, (device) => device.numa)].sort(([a], [b]) => (a >>> 0) - (b >>> 0))) {
    spanning('host', 'socket', near, numa < 0 ? 'Host' : `Host memory, NUMA ${numa}`, [], () => {
      for (const [bridge, below] of groupBy(near, (device) => (device.link === 'C2C' ? '' : device.bridge))) {
        spanning('pcie-switch', 'bridge', below, bridge && 'PCIe switch', [`at ${bridge.split('/').at(-1)}`], () => {
          for (const device of below)
            device.nic ? addNic(device.nic) : addGpu(gpus.find((gpu) => gpu.index === device.index));
        });
      }
    });
  }
  if (gpus.some((gpu) => gpu.nvswitch))
    add('nvswitch', 'fabric', gpus, 'NVSwitch', [node.rack], {first: 0, last: row - 1});
  for (const part of parts) {
    part.findings = node.findings.filter((finding) => isOfPart(finding, node, part));
    part.readings = readingsFor(part);
  }
  return parts.filter((part) => !part.optional || part.readings.length || part.findings.length);
}

function nodeDrawing(parts, chosen) {
  const widths = {socket: 1, bridge: 1.45, link: 3, device: 3, peers: 3, fabric: 1};
  const used = Object.keys(widths).filter((name) => parts.some((part) => part.column === name));
  const columnOf = (part) => used.indexOf(part.column);
  const byRow = groupBy(
      parts.flatMap((part) => Array.from({length: part.last - part.first + 1}, (_, i) => [part.first + i, part])),
      ([row]) => row);
  // In each row a wire runs behind the parts, from the first to the last that it joins.
  const wires = [...byRow].map(([row, entries]) => {
    const all = entries.map(([, part]) => part);
    const wired =
        all.filter((part) => part.kind !== 'nvswitch' || all.some((each) => each.kind === 'nvlink')).map(columnOf);
    return html(
        'i', {class: 'wire', style: `grid-area: ${row + 1} / ${least(wired) + 1} / auto / ${greatest(wired) + 2}`});
  });
  const boxes = parts.map((part) => {
    const state = stateOf(part.findings);
    const title = signed(state, part.title);
    return html(
        'div', {
          class: classes('part', state, part.findings.includes(chosen) && 'marked', part.last > part.first && 'tall'),
          'data-part': part.kind,
          'data-gpus': part.gpus,
          style: `grid-area: ${part.first + 1} / ${columnOf(part) + 1} / ${part.last + 2} / span ${part.span ?? 1}`
        },
        html(
            'h4', {},
            part.leaf ? html(
                            'a', {
                              href: addressOf({
                                switch: part.leaf.name
                              })
                            },
                            title) :
                        title),
        ' ', html('span', {class: 'facts'}, joined(part.facts, ' · ')),
        part.readings.map((reading) => readingLine(reading, ['socket', 'bridge', 'fabric'].includes(part.column))));
  });
  const style = `grid-template-columns: ${used.map((name) => `minmax(0, ${widths[name]}fr)`).join(' ')}`;
  return html('div', {class: 'scrolls'}, html('div', {class: 'drawing', style}, wires, boxes));
}

function pairMatrix(node, kase, chosen) {
  const gpus = [...node.ranks].sort((a, b) => a.gpu - b.gpu);
  const cells = rowsAt(kase, node).map((row) => ({
                                         from: gpus.indexOf(ranks[row.src]),
                                         to: gpus.indexOf(ranks[row.dst]),
                                         row,
                                         finding: [chosen, ...node.findings].find(
                                             (finding) => finding && !isShared(finding) && isRowOf(finding, kase, row)),
                                       }));
  return cells.length > 0 &&
      picture(
             `Each pair: ${titleOf(kase)}, in ${unitOf(kase)}`,
             matrix(kase, gpus.map(({gpu}) => String(gpu)), run.device, cells, chosen),
             halvingNote(kase) && note(halvingNote(kase)));
}

/** The node's worst figure in each main case and in those of its findings. */
function nodeTable(node) {
  const accused = node.findings.map(caseOf);
  const rows = detailed.filter((kase) => kase.main || accused.includes(kase)).flatMap((kase) => {
    const own = kase.scope ? [bestRows(kase, 'src').get(node.index)].filter((row) => row && kase.scope === 'node') : [];
    const readings = kase.scope ? own.map((row) => ({row, end: 'src'})) :
                                  (isByPort(kase) ? node.ports : node.ranks)
                                      .flatMap(
                                          ({index}) => ['src', 'dst']
                                                           .map((end) => ({end, row: bestRows(kase, end).get(index)}))
                                                           .filter(({row}) => row));
    if (!readings.length) return [];
    const {row, end} = readings.sort((a, b) => worseIn(kase)(a.row, b.row))[0];
    const text = [fallsShort(row) && '▼ ', valueText(kase, row), kase.halved && ' ½'];
    return {
      class: fallsShort(row) ? 'short' : '',
      cells: [titleOf(kase), text, expectationText(kase, row), placeText(kase, end, row)]
    };
  });
  return rows.length > 0 &&
      table(['Its slowest part in', 'Figure', 'Expected', 'Among peers'], rows, {class: 'results'});
}

function nodeSection() {
  if (isCabling || !nodes.length) return null;
  const view = html('div');

  function draw(node, chosen) {
    const parts = layOut(node);
    const state = stateOf(node.findings);
    const isPairs = (kase) => kase?.test === 'p2p' && kase.rows?.count > 0;
    const pairs = [chosen, ...node.findings].filter(Boolean).map(caseOf).find(isPairs) ??
        detailed.filter((kase) => isPairs(kase) && kase.main).find((kase) => rowsAt(kase, node).length);
    const step = (by, text) => {
      const other = nodesBySwitch[nodesBySwitch.indexOf(node) + by];
      return other && html('a', {href: addressOf({node: other.name})}, text(other.name));
    };
    const facts = [
      node.product, labelled('serial', node.serial), node.rack, labelled('BIOS', node.bios),
      labelled('kernel', node.kernel), labelled('driver', node.driver), labelled('NCCL', node.nccl)
    ];
    const ofWhole = chosen && !parts.some((part) => part.findings.includes(chosen));
    replace(
        view,
        html(
            'div', {class: classes('head', state, ofWhole && 'marked')},
            html('h3', {}, html('a', {href: addressOf({node: node.name})}, signed(state, node.name))),
            html('span', {class: 'facts'}, joined(facts, ' · ')),
            html('span', {class: 'controls'}, step(-1, (name) => `← ${name}`), step(1, (name) => `${name} →`))),
        node.findings.length ? findingLines(node.findings.filter((finding) => finding !== chosen)) :
                               html('p', {}, 'No finding names this node.'),
        picture(
            `The parts of ${node.name}, each with its best partner, in GB/s`, nodeDrawing(parts, chosen),
            detailed.length > 0 && shadeLegend()),
        html('div', {class: 'beside'}, pairs && pairMatrix(node, pairs, chosen), nodeTable(node)));
  }

  draw(faults.filter((finding) => !isShared(finding)).flatMap((finding) => [...finding.places])[0] ?? nodesBySwitch[0]);
  return {
    id: 'node',
    title: 'Node',
    content: view,
    shows: (finding) => finding.places.size > 0,
    show: (finding) => draw([...finding.places][0], finding),
    choose: draw,
  };
}
