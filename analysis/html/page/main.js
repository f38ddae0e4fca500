// Puts the sections in order, and joins them to the box that finds a node.
//
// A section has an id, a title and content. One that can be steered has `show({kase, nodes})`, and `cases` if it plots
// them. A section without data is null.

const sections = new Map([
  mapSection(selectNode), gpuHeatSection(), nodeHeatSection(), distributionsSection(), sweepsSection(), soakSection(),
  baselineSection(), inventorySection(), signOffSection()
].filter(Boolean).map((section) => [section.id, section]));

function selectNode(node) {
  for (const id of ['map', 'gpu-heat', 'node-heat', 'inventory']) sections.get(id)?.show({nodes: [node]});
}

function findNodes(typed) {
  const text = typed.trim().toLowerCase();
  const similar = text ? nodesBySwitch.filter((node) => node.name.toLowerCase().includes(text)) : [];
  const exact = similar.filter((node) => node.name.toLowerCase() === text);
  const nodes = exact.length ? exact : similar;
  document.getElementById('matches').textContent =
      text && (nodes.length === 1 ? nodes[0].name : counted(nodes.length, 'node'));
  sections.get('map').show({nodes});
  if (nodes.length === 1) selectNode(nodes[0]);
  if (nodes.length) sections.get('map').reveal(nodes[0]);
}

const ordered = [findingsSection(sections), ...sections.values()];
document.title = `${run.verdict.split(':')[0]}: ${run.file}`;
fill(document.querySelector('main'), {}, [
  verdictBanner(),
  ordered.map(({id, title, content}) => html('section', {id}, html('h2', {}, title), content)),
]);
fill(document.getElementById('contents'), {}, ordered.map(({id, title}) => html('a', {href: `#${id}`}, title)));
document.getElementById('find').addEventListener('input', (event) => findNodes(event.target.value));
followPointer(document.getElementById('tooltip'));
document.body.dataset.ready = '1';
