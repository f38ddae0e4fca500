// All nodes, by rack or by switch.

/** Where all names begin alike, as in node0001, a cell has room for the number only. */
const commonStem = (() => {
  const stems = distinct(nodes.map((node) => node.name.replace(/\d+$/, '')));
  return nodes.length > 16 && stems.length === 1 && !nodeNamed.has(stems[0]) ? stems[0] : '';
})();

/** A link to the node's view. A `dense` one has text only if a finding names that very node. */
function nodeCell(node, dense) {
  const state = stateOf(node.findings);
  const named =
      node.findings.some((finding) => finding.severity in SIGNS && !isShared(finding) && finding.part !== 'rack');
  const told = node.findings.slice(0, 5).map((finding) => finding.summary);
  const tip = [node.name, ...(told.length ? told : ['No finding names it.'])].join('\n');
  const text =
      dense ? (named ? signed(state, node.name) : SIGNS[state]) : signed(state, node.name.slice(commonStem.length));
  const attributes = {
    class: classes('node', state, state !== 'ok' && !named && 'shared'),
    'data-node': node.name,
    'data-tip': tip
  };
  return isCabling ? html('span', attributes, text) :
                     html('a', {...attributes, href: addressOf({node: node.name}), 'aria-label': tip}, text);
}

function mapSection() {
  if (isCabling) return null;
  const dense = nodes.length > 128;
  const cells = new Map(nodes.map((node) => [node, nodeCell(node, dense)]));
  const line = (name, state, members) => html(
      'div', {class: `leaf ${state}`}, html('b', {}, signed(state, name)),
      html('div', {}, members.map((node) => cells.get(node))));

  function groupLine({leaves, nodes: members}) {
    const worst = leaves.find((leaf) => stateOf(leaf.findings) === 'fail') ??
        leaves.find((leaf) => stateOf(leaf.findings) === 'warn');
    const name = spanOf(leaves.map((leaf) => leaf.name)) || 'nodes';
    return line(
        worst && leaves.length > 1 ? `${worst.name} of ${name}` : name, stateOf(worst?.findings ?? []), members);
  }

  const ofRacks = faults.filter((finding) => finding.part === 'rack');
  const byRack = nodes.some((node) => node.rack);
  const lines = byRack ?
      [...groupBy([...nodes].sort(byName), (node) => node.rack)].map(
          ([rack, members]) =>
              line(rack || 'no rack', stateOf(ofRacks.filter((finding) => finding.leaf === rack)), members)) :
      nodeGroups.filter((group) => group.nodes.length).map(groupLine);
  const wide = faults.filter(isShared);
  const whole = html(
      'div', {class: `whole ${stateOf(wide)}`}, findingLines(wide),
      withArrowKeys(
          html('div', {class: classes('leaves', dense && 'dense', dense && lines.length > 8 && 'split')}, lines)));
  const mark = (chosen, name) => cells.forEach((cell, node) => cell.classList.toggle(name, chosen.has(node)));
  return {
    id: 'map',
    title: 'Cluster map',
    content: [
      note(
          `Nodes by ${byRack ? 'rack' : 'switch'}. Choose a node to see its details. ` +
          '✕ failure, ▲ warning; striped where many nodes share the fault.'),
      whole,
    ],
    shows: (finding) => finding.places.size > 0,
    show(finding) {
      mark(finding.places, 'marked');
      whole.classList.toggle('marked', !finding.places.size);
    },
    find: (found) => mark(new Set(found), 'found'),
  };
}
