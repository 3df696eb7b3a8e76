// Tables that sort by any column.
import { countText, element, percentText, ratioText, timeText } from './text.js';

const FIRST_ROWS = 15;
const LONG_TEXT = 32;
const THIN = 1, OVER = 2;
const NUMBER_TEXTS = { time: timeText, count: countText, percent: percentText, ratio: ratioText };

function tableCell(column, row) {
  const cell = column.cells[row];
  const format = NUMBER_TEXTS[column.style];
  const made = element('td', { className: column.style });

  if (!format || !cell) {
    made.append(cell === null ? '-' : cell);
    made.classList.toggle('long', made.textContent.length > LONG_TEXT);
    return made;
  }
  const [number, low, high, marks] = cell;
  made.append(`${marks & THIN && number ? '~' : ''}${format(number)}${marks & OVER ? '!' : ''}`);
  made.classList.toggle('over', Boolean(marks & OVER));
  if (number && low !== null && high !== null && low < high) {
    made.append(element('small', {}, `${format(low)} – ${format(high)}`));
  }
  return made;
}

// Either way, thin ratios follow the others, and what is unknown comes last.
function compareCells(column, a, b, descending) {
  const rank = (cell) => (cell === null ? 2 : Number(column.style === 'ratio' && cell[3] & THIN));

  if (rank(a) !== rank(b) || a === null) return rank(a) - rank(b);
  const order = NUMBER_TEXTS[column.style] ? a[0] - b[0] : a.localeCompare(b, 'en', { numeric: true });
  return descending ? -order : order;
}

export function showTable(section, table) {
  if (!table || !table.columns.length) {
    section.hidden = true;
    return;
  }
  const { columns } = table;
  const rows = columns[0].cells.map((_, row) => row);
  const body = element('tbody');
  const more = element('button', { type: 'button', className: 'more', hidden: rows.length <= FIRST_ROWS });
  const all = rows.length < table.rows_in_all
    ? `Show the top ${rows.length} of ${table.rows_in_all}` : `Show all ${rows.length}`;
  let unfolded = false;

  function draw() {
    body.replaceChildren(...rows.slice(0, unfolded ? rows.length : FIRST_ROWS).map(
      (row) => element('tr', {}, ...columns.map((column) => tableCell(column, row)))));
    more.textContent = unfolded ? 'Show fewer' : all;
  }

  function sort(column, header) {
    const descending = header.ariaSort ? header.ariaSort === 'ascending' : column.style in NUMBER_TEXTS;

    for (const other of header.parentNode.children) other.ariaSort = null;
    header.ariaSort = descending ? 'descending' : 'ascending';
    rows.sort((a, b) => compareCells(column, column.cells[a], column.cells[b], descending));
    draw();
  }

  const headers = columns.map((column) => {
    const header = element('th', { scope: 'col', className: column.style });

    header.append(element('button', { type: 'button', onclick: () => sort(column, header) }, column.title));
    return header;
  });
  more.onclick = () => {
    unfolded = !unfolded;
    draw();
  };
  section.append(element('div', { className: 'scroller' },
    element('table', {}, element('thead', {}, element('tr', {}, ...headers)), body)), more);
  draw();
}
