// Fills the page from its data.
import { FlameGraph } from './flame.js';
import { showTable } from './tables.js';
import { element, plural, timeText } from './text.js';
import { clockText, showTimeline } from './timeline.js';

const report = JSON.parse(document.getElementById('data').textContent);
const { machine } = report;
const byId = (id) => document.getElementById(id);

function showHeader() {
  const scope = report.scope || (machine.partial ? "One user's processes" : 'All processes');

  document.title = `samptop: ${scope}`;
  byId('scope').textContent = scope;
  byId('about').textContent = [
    timeText(report.seconds * 1e9),
    `${plural(report.threads, 'thread')} in ${plural(report.processes, 'process', 'processes')}`,
    report.host,
    machine.cpus && plural(machine.cpus, 'CPU'),
    report.timeline.start_ms && clockText(report.timeline.start_ms),
  ].filter(Boolean).join(' · ');
  document.querySelector('footer').textContent = [
    machine.samptop, report.result, machine.cpu, machine.kernel].filter(Boolean).join(' · ');
}

function findingItem(finding, flame) {
  const item = element('li', {}, element('b', {}, finding.kind), finding.text);
  const mode = finding.evidence.view.includes('--waits') ? 'waiting' : 'running';

  if (!finding.function || !flame.root) return item;
  item.append(' ', element('a', {
    href: '#flame',
    onclick: (event) => {
      event.preventDefault();
      flame.show(mode, finding.function);
      byId('flame').scrollIntoView();
      flame.focusMatch();
    },
  }, 'Show its callers'));
  return item;
}

function showFindings(flame) {
  const items = report.findings.map((finding) => findingItem(finding, flame));

  byId('findings').querySelector('ol').append(...(items.length ? items : [element('li', {},
    'None: nothing surely takes a large part of the time. Sleeping and waiting for work do not count.')]));
}

showHeader();
showTimeline(byId('timeline'), report.timeline, machine.untimed_event);
for (const [id, table] of Object.entries(report.tables)) showTable(byId(id), table);
byId('unseen').querySelector('ul').append(...report.not_seen.map((text) => element('li', {}, text)));
byId('unseen').hidden = !report.not_seen.length;
showFindings(new FlameGraph(byId('flame'), report.flame, machine.untimed_event));
byId('contents').append(...Array.from(document.querySelectorAll('section:not([hidden])'),
  (section) => element('a', { href: `#${section.id}` }, section.querySelector('h2').textContent)));
