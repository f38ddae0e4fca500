// The figures of each case, and how they stand to what is expected.
//
// A case is one kind of transfer at one size. Of each test, the `main` ones show a part's own speed best. Its `rows`,
// if the page had room for them, are a table: `src` and `dst` are ranks (a collective's `src` is its group), `level`
// is "ok", "slow", "unjudged" or the word for a failure, `expected` is what the yardstick `by` asks, `peers` what
// parts of its design give, and `before` the baseline's figure.

const detailed = run.cases.filter((kase) => kase.rows?.count > 0);

const unitOf = (kase) => (kase.latency ? 'µs' : kase.unit);
const titleOf = (kase) => (kase.size ? `${kase.name}, ${kase.size}` : kase.name);
const withUnit = (kase, value) => `${figure(value)} ${unitOf(kase)}`;
const FAILURES = {
  corrupt: 'wrong data',
  timeout: 'hung',
  error: 'error'
};
const hasFailed = (row) => row.value === null;
const fallsShort = (row) => row.level === 'slow' || hasFailed(row);
const valueText = (kase, row) => (hasFailed(row) ? FAILURES[row.level] ?? row.level : withUnit(kase, row.value));

/** How much of what is expected it gives: 1 if it is within the tolerance or the noise, and -1 for a failure. */
function shareOf(kase, row) {
  if (row.level !== 'slow') return hasFailed(row) ? -1 : 1;
  return Math.min(0.999, kase.latency ? row.expected / row.value : row.value / row.expected);
}

/** Sorts rows worst first. */
const worseIn = (kase) => (a, b) =>
    shareOf(kase, a) - shareOf(kase, b) || (kase.latency ? b.value - a.value : a.value - b.value);
const worstOf = (kase, rows) => rows.reduce((worst, row) => (worseIn(kase)(row, worst) < 0 ? row : worst), rows[0]);

function expectationText(kase, row) {
  if (!isFigure(row.expected)) return hasFailed(row) ? '' : 'not judged';
  const words = {
    peers: 'peers give',
    racks: 'other racks give',
    published: 'published',
    floor: 'hardware floor',
    alone: 'its links allow',
    baseline: 'baseline had',
    start: 'soak began at',
    limit: 'criteria require'
  };
  return `${words[row.by]} ${figure(row.expected)}`;
}

/** Why an imported figure is not the one in the log. */
function halvingNote(kase) {
  const reason = kase.duplex ? 'adds up both directions' : 'counts each byte as read and as written';
  if (kase.halved === 'always') return `Half of the log's figure, which ${reason}.`;
  return kase.halved && `Half of the log's figure where that ${reason}, as the Total table and old SM tests do.`;
}

function partName(kase, {src, dst, srcPort, dstPort, label}) {
  if (kase.scope) return label || nodes[src].name;
  const portName = (port) => `${ports[port].node.name} ${ports[port].name}`;
  if (srcPort >= 0) return distinct([srcPort, dstPort]).map(portName).join(' → ');
  if (src === dst) return rankName(src);
  return `${rankName(src)} → ${ranks[src].node === ranks[dst].node ? ranks[dst].gpu : rankName(dst)}`;
}

function rowTip(kase, row) {
  const logged = kase.halved === 'always' && !hasFailed(row) && `half of the log's ${withUnit(kase, 2 * row.value)}`;
  return [`${partName(kase, row)}: ${valueText(kase, row)}`, expectationText(kase, row), logged].filter(Boolean).join(
      '; ');
}

/** Those whose ends pass the test. */
function rowsWhere(kase, accepts) {
  const {src, dst, srcPort, dstPort, label, pair, value, level, by, expected, peers, before} = columnsOf(kase.rows);
  const rows = [];
  for (let i = 0; i < kase.rows.count; ++i) {
    if (!accepts(src(i), dst(i))) continue;
    rows.push({
      src: src(i),
      dst: dst(i),
      srcPort: srcPort(i),
      dstPort: dstPort(i),
      label: label(i),
      pair: pair(i),
      value: value(i),
      level: level(i),
      by: by(i),
      expected: expected(i),
      peers: peers(i),
      before: before(i)
    });
  }
  return rows;
}

const rowsOf = (kase) => (kase.allRows ??= rowsWhere(kase, () => true));

function rowsAt(kase, node) {
  if (kase.scope) return kase.scope === 'node' ? rowsWhere(kase, (group) => group === node.index) : [];
  return rowsWhere(kase, (src, dst) => ranks[src].node === node || ranks[dst].node === node);
}

/**
 * Each sender's ("src") or receiver's ("dst") best row: a transfer is as slow as its slower end, so that is the figure
 * of the part itself. By port where ports were tested singly, else by rank.
 */
function bestRows(kase, end) {
  kase.bestRows ??= {};
  if (kase.bestRows[end]) return kase.bestRows[end];
  const [best, worse, port] = [new Map(), worseIn(kase), `${end}Port`];
  for (const row of rowsOf(kase)) {
    const key = row[port] >= 0 ? row[port] : row[end];
    if (!best.has(key) || worse(best.get(key), row) < 0) best.set(key, row);
  }
  return kase.bestRows[end] = best;
}

const isByPort = (kase) => column(kase.rows.srcPort)(0) >= 0;

const ordinals = new Intl.PluralRules('en', {type: 'ordinal'});

/** "3rd slowest of 512", among the parts of which about as much is expected. The row is one of `bestRows`. */
function placeText(kase, end, row) {
  if (!isFigure(row.peers)) return '';
  let [count, slower, faster] = [0, 0, 0];
  for (const peer of bestRows(kase, end).values()) {
    if (!(Math.abs(peer.peers / row.peers - 1) < 0.1)) continue;
    ++count;
    if (peer.value !== row.value) (peer.value < row.value) === kase.latency ? ++faster : ++slower;
  }
  if (count < 2) return '';
  const [place, word] = slower < faster ? [slower + 1, 'slowest'] : [faster + 1, 'fastest'];
  if (place >= 100) return `${word} ${Math.ceil(100 * place / count)}% of ${number(count)}`;
  const suffix = {one: 'st', two: 'nd', few: 'rd', other: 'th'}[ordinals.select(place)];
  return `${place > 1 ? `${number(place)}${suffix} ` : ''}${word} of ${number(count)}`;
}

const caseOf = (finding) => run.cases[finding.row?.case];
const isRowOf = (finding, kase, row) =>
    caseOf(finding) === kase && finding.row.src === row.src && finding.row.dst === row.dst;

/** The case to show first: that of a failure or warning, else a main one. */
function firstOf(cases) {
  const accused = faults.map(caseOf).filter((kase) => cases.includes(kase) && !kase.latency);
  const main = cases.filter((kase) => kase.main && !kase.latency);
  return accused.find((kase) => kase.main) ?? accused[0] ?? main.find((kase) => kase.floors.length) ?? main[0] ??
      cases[0];
}
