// The run as analysis/html reduced it, and the names of its parts.
//
// A long table has a `count` of rows, and for each column an index into `run.columns`, which columns.hpp describes.
// The page of `cabling` has a verdict, nodes and a fabric, and nothing else.

const run = {
  cases: [],
  ranks: {count: 0},
  ports: {count: 0},
  history: [],
  logs: {count: 0, list: []},
  ...JSON.parse(document.getElementById('data').textContent)
};
const isCabling = run.source === 'cabling';

/** The function that gives a column's cell in a row. */
function column(index) {
  const {values, width, codes} = run.columns[index];
  return (row) => {
    let code = 0;
    for (let place = width - 1; place >= 0; --place) {
      const letter = codes.charCodeAt(row * width + place);
      code = code * 90 + letter - 35 - (letter > 60) - (letter > 92);
    }
    return values ? values[code] : code - 1;
  };
}

const columnsOf = ({count, ...indices}) =>
    Object.fromEntries(Object.entries(indices).map(([name, index]) => [name, column(index)]));

/** A table's rows as objects: all of them or those with these indices, and all of their cells or those named. */
function recordsOf(table, {indices = Array(table.count).keys(), names} = {}) {
  const columns = Object.entries(columnsOf(table)).filter(([name]) => !names || names.includes(name));
  return Array.from(indices, (index) => {
    const record = {index};
    for (const [name, cell] of columns) record[name] = cell(index);
    return record;
  });
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Spreading a long array into Math.max would overflow the stack.
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const distinct = (values) => [...new Set(values)];

const collator = new Intl.Collator('en', {numeric: true});
const byName = (a, b) => collator.compare(a.name, b.name);

const nodes = recordsOf(run.nodes).map((node) => ({...node, ranks: [], ports: [], findings: []}));
const nodeNamed = new Map(nodes.map((node) => [node.name, node]));
const ranks = recordsOf(run.ranks, {names: ['node', 'gpu', 'rail']});
const ports = recordsOf(run.ports, {names: ['node', 'name']});
for (const rank of ranks) (rank.node = nodes[rank.node]).ranks.push(rank);
for (const port of ports) (port.node = nodes[port.node]).ports.push(port);

const switches =
    recordsOf(run.fabric.switches).map((each) => ({...each, nodes: new Set(), rails: new Set(), findings: []}));
const switchNamed = new Map(switches.sort(byName).map((each) => [each.name, each]));
for (const {leaf, node, rail} of recordsOf(run.fabric.attachments)) {
  switchNamed.get(leaf).nodes.add(nodes[node]);
  if (rail) switchNamed.get(leaf).rails.add(rail);
}

/** Nodes with the leaves that they share: one, or one for each rail. A miswired port does not split a group. */
const nodeGroups = (() => {
  const groups = [];
  const groupOf = new Map();
  for (const leaf of switches.filter((each) => each.tier === 0 && each.nodes.size)) {
    const votes = groupBy(leaf.nodes, (node) => groupOf.get(node));
    let [group] = [...votes].reduce((a, b) => (b[1].length > a[1].length ? b : a));
    if (!group) groups.push(group = {leaves: [], nodes: []});
    group.leaves.push(leaf);
    for (const node of leaf.nodes) {
      if (leavesWith(group, node) > leavesWith(groupOf.get(node), node)) groupOf.set(node, group);
    }
  }
  const rest = {leaves: [], nodes: []};
  for (const node of [...nodes].sort(byName)) (groupOf.get(node) ?? rest).nodes.push(node);
  return rest.nodes.length ? [...groups, rest] : groups;

  function leavesWith(group, node) { return group?.leaves.filter((leaf) => leaf.nodes.has(node)).length ?? 0; }
})();
const nodesBySwitch = nodeGroups.flatMap((group) => group.nodes);

const SIGNS = {
  fail: '✕',
  warn: '▲'
};

/** "fail", "warn" or "ok". Findings are sorted worst first. */
const stateOf = (findings) => (findings[0]?.severity in SIGNS ? findings[0].severity : 'ok');
const signed = (state, text) => (state in SIGNS ? `${SIGNS[state]} ${text}` : text);

const isFigure = (value) => typeof value === 'number';
const figure = (value) => String(Number(value.toPrecision(value >= 1000 ? 6 : 4)));
const number = new Intl.NumberFormat('en').format;
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
const rankName = (rank) => `${ranks[rank].node.name} ${run.device} ${ranks[rank].gpu}`;

/** A few names in full, and more by the first and the last. */
const spanOf = (names) => (names.length > 2 ? `${names[0]} … ${names.at(-1)}` : names.join(', '));

const someOf = (names) => (names.length > 2 ? `${names[0]} and ${number(names.length - 1)} more` : names.join(', '));

/** The addresses within the page, which main.js follows. */
const addressOf = (choice) => `#${new URLSearchParams(choice)}`;
