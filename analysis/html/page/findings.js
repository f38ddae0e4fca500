// Which parts each finding concerns, and the list of findings with their links to the pictures.

const faults = run.findings.filter((finding) => finding.severity in SIGNS);

const isOfFabric = (finding) => ['switch', 'cable', 'spine'].includes(finding.part) ||
    ['oversubscribed', 'collisions'].includes(finding.code);

/** It names no node, since many have the fault alike. */
const isShared = (finding) => !finding.nodes.length && !isOfFabric(finding);

/** The ranks that a shared finding concerns: those that its case shows to be slow, or else all on its rail. */
function ranksSharing(finding) {
  const kase = caseOf(finding);
  const ofTheJob = /^(unmapped-nodes|baseline-|log-|run-died)/.test(finding.code) ||
      ['nodes', 'soak', 'tests', 'oversubscription'].includes(finding.term);
  if (ofTheJob || (finding.severity === 'info' && !kase)) return [];
  const onRail = (rank) => !finding.gpus.length || finding.gpus.includes(rank.gpu);
  const short = kase?.rows && (!kase.scope || kase.scope === 'node') ? rowsOf(kase).filter(fallsShort) : [];
  const ends = (row) => (kase.scope ? nodes[row.src].ranks : [ranks[row.src], ranks[row.dst]]);
  const slow = distinct(short.flatMap(ends)).filter(onRail);
  return slow.length ? slow : ranks.filter(onRail);
}

/** A cabling finding stands for all the faults of its code. */
const cablingOf = (finding) => run.fabric.faults.filter((fault) => fault.finding === finding);

function switchesOf(finding) {
  const named = cablingOf(finding).flatMap((fault) => fault.switches);
  if (!named.length && finding.leaf && finding.part !== 'rack') named.push(finding.leaf);
  if (named.length) return distinct(named).flatMap((name) => switchNamed.get(name) ?? []);
  if (!isOfFabric(finding) || finding.part === 'cable') return [];
  const spines = finding.part === 'spine' ? switches.filter((each) => each.tier === 1) : [];
  return spines.length ? spines : switches.filter((each) => each.tier === 0 && each.nodes.size);
}

for (const fault of run.fabric.faults) {
  const alike = run.findings.filter((finding) => finding.code === fault.code);
  fault.finding = alike.find((finding) => finding.severity === fault.severity) ?? alike[0];
}
run.findings.forEach((finding, index) => {
  finding.number = index + 1;
  finding.places = new Set(
      isShared(finding) ? ranksSharing(finding).map((rank) => rank.node) :
                          finding.nodes.flatMap((name) => nodeNamed.get(name) ?? []));
  finding.switches = new Set(switchesOf(finding));
  for (const holder of [...finding.places, ...finding.switches]) holder.findings.push(finding);
});

function badgeOf({severity, waiver}) {
  const word = waiver ? 'WAIVED' : {fail: 'FAIL', warn: 'WARN', info: 'NOTE'}[severity];
  return html('span', {class: `badge ${severity}`}, signed(severity, word));
}

/** The finding in one line, which leads to its picture. */
const findingLine = (finding) => html(
    'p', {class: 'line'}, badgeOf(finding),
    html('a', {href: addressOf({finding: finding.number})}, `#${finding.number}`), ` ${finding.summary}`);

function findingLines(findings, most = 8) {
  return [findings.slice(0, most).map(findingLine), leftOut(findings.length, most, 'under Findings')];
}

/** The sections that have the finding's part marked, the best first. */
function picturesOf(finding, sections) {
  const kase = caseOf(finding);
  const wishes = [
    isOfFabric(finding) && 'fabric',
    finding.part === 'rack' && 'map',
    finding.code === 'sweep-hole' && 'sweeps',
    !kase && 'inventory',
    finding.places.size === 1 && !isShared(finding) && 'node',
    'network',
    'pairs',
    'inside',
    finding.places.size > 0 && 'map',
    'requirements',
    'baseline',
    'distributions',
    'soak',
  ];
  const shown = distinct(wishes).map((id) => sections.get(id)).filter((section) => section?.shows(finding));
  return shown.length ? shown : [sections.get('map') ?? sections.get('fabric')];
}

function findingsSection(sections) {
  function entry(finding) {
    const links = picturesOf(finding, sections)
                      .map(({id, title}) => html('a', {href: addressOf({finding: finding.number, in : id})}, title));
    const halving = caseOf(finding) && halvingNote(caseOf(finding));
    return html(
        'div', {class: 'finding'},
        html('p', {class: 'line'}, badgeOf(finding), html('b', {}, `#${finding.number} ${finding.summary}`)),
        html(
            'ul', {},
            [finding.comparison, halving, ...finding.evidence].filter(Boolean).map((line) => html('li', {}, line))),
        finding.alternatives.length > 1 && html('p', {}, `Other possible causes: ${finding.alternatives.join('; ')}.`),
        finding.action && html('p', {}, html('b', {}, 'Next: '), finding.action),
        html('p', {class: 'show'}, 'Show in: ', joined(links, ' · ')));
  }

  return run.findings.length > 0 && {id: 'findings', title: 'Findings', content: run.findings.map(entry)};
}
