// The flame graph. Only the boxes that are wide enough to see are elements.
import { countText, element, percentText, ratioText, timeText } from './text.js';

const KINDS = ['function', 'inlined', 'program', 'reason'];
const ROW_PIXELS = 20, LEAST_PIXELS = 4, LABEL_PIXELS = 28;

// The boxes come callers first, as depth, name, running and waiting time.
function readTree({ names, boxes }) {
  const path = [];

  for (let i = 0; i < boxes.length; i += 4) {
    const [depth, number, running, waiting] = boxes.slice(i, i + 4);
    const [name, module, kind] = names[number];

    path[depth] = {
      name, module, kind: KINDS[kind], depth, running, waiting, both: running + waiting,
      parent: path[depth - 1], children: [],
    };
    if (depth) path[depth - 1].children.push(path[depth]);
  }
  return path[0];
}

function background(box, mode) {
  const running = box.module === '[kernel]' ? 'var(--kernel)' : 'var(--running)';
  const split = `${100 * box.running / box.both}%`;

  if (box.kind === 'program' && mode !== 'both') return 'var(--program)';
  if (mode === 'both') return `linear-gradient(90deg, ${running} ${split}, var(--waiting) ${split})`;
  return mode === 'running' ? running : 'var(--waiting)';
}

export class FlameGraph {
  constructor(section, flame, untimedEvent) {
    this.section = section;
    this.root = readTree(flame);
    section.hidden = !this.root;
    if (!this.root) return;
    this.amountText = untimedEvent ? (count) => `${countText(count)} ${untimedEvent}` : timeText;
    this.graph = section.querySelector('.graph');
    this.search = section.querySelector('[type=search]');
    this.reset = section.querySelector('.reset');
    section.querySelector('.modes').hidden = !this.root.waiting;
    section.querySelector('.left-out').textContent = `Frames below ${
      ratioText(100 * flame.least_share)}%${this.root.waiting ? ', and idle threads,' : ''} are left out.`;
    this.listen();
    this.show(this.root.running ? 'running' : 'waiting', '');
  }

  listen() {
    this.section.querySelector('.modes').onchange = (event) => this.show(event.target.value, this.search.value);
    this.search.oninput = () => this.draw();
    this.search.onkeydown = (event) => {
      if (event.key !== 'Enter') return;
      event.preventDefault();
      this.focusMatch();
    };
    this.reset.onclick = () => this.zoomTo(this.root);
    this.graph.onkeydown = (event) => this.onKey(event);
    this.graph.onpointerleave = () => this.describe(this.current);
    window.addEventListener('resize', () => this.draw());
    document.addEventListener('keydown', (event) => {
      if (event.key !== '/' || event.target === this.search) return;
      event.preventDefault();
      this.search.select();
      this.search.focus();
    });
  }

  show(mode, search) {
    this.mode = mode;
    this.section.querySelector(`[value=${mode}]`).checked = true;
    this.search.value = search;
    this.zoom = this.current = this.root;
    this.draw();
  }

  matches(box) {
    const wanted = this.search.value.trim().toLowerCase();

    return wanted !== '' && box !== this.root && box.name.toLowerCase().includes(wanted);
  }

  // The matches that lie below no other, so that no time counts twice.
  outerMatches(box = this.root) {
    if (!box[this.mode]) return [];
    return this.matches(box) ? [box] : box.children.flatMap((child) => this.outerMatches(child));
  }

  focusMatch() {
    const [widest] = this.outerMatches().sort((a, b) => b[this.mode] - a[this.mode]);

    if (widest && this.buttons.has(widest)) this.focus(widest);
    else if (widest) this.zoomTo(widest);
  }

  shareText(time) {
    return percentText(100 * time / (this.root[this.mode] || 1));
  }

  describe(box) {
    const times = ['running', 'waiting'].filter((time) => box[time]).map(
      (time) => `${this.amountText(box[time])} ${time}`);
    const place = [box.kind === 'inlined' ? 'inlined' : '', box.module].filter(Boolean).join(' in ');

    this.section.querySelector('.detail').replaceChildren(
      `${this.shareText(box[this.mode])} of all (${times.join(', ')}): `,
      element('b', {}, box.name), place ? `, ${place}` : '');
  }

  addButton(box, left, width) {
    const name = box.kind === 'reason' ? `[${box.name}]` : box.name;
    const label = `${name}  ${this.shareText(box[this.mode])}`;
    const button = element('button', {
      type: 'button',
      className: box.kind,
      ariaLabel: label,
      tabIndex: -1,
      onclick: () => this.zoomTo(box),
      onpointerenter: () => this.describe(box),
    }, width * this.pixels < LABEL_PIXELS ? '' : label);

    button.classList.toggle('match', this.matches(box));
    button.classList.toggle('caller', box.depth < this.zoom.depth);
    Object.assign(button.style, {
      left: `${100 * left}%`, width: `${100 * width}%`, top: `${box.depth * ROW_PIXELS}px`,
      background: background(box, this.mode),
    });
    this.buttons.set(box, button);
  }

  addButtons(box, left, width) {
    this.addButton(box, left, width);
    box.children.sort((a, b) => b[this.mode] - a[this.mode]);
    for (const child of box.children) {
      const part = width * child[this.mode] / box[this.mode];

      if (!(part * this.pixels >= LEAST_PIXELS)) break;
      this.addButtons(child, left, part);
      left += part;
    }
  }

  draw() {
    const hadFocus = this.graph.contains(document.activeElement);
    const matched = this.outerMatches().reduce((sum, box) => sum + box[this.mode], 0);

    this.pixels = this.graph.clientWidth;
    this.buttons = new Map();
    for (let box = this.zoom.parent; box; box = box.parent) this.addButton(box, 0, 1);
    this.addButtons(this.zoom, 0, 1);
    const depth = Math.max(...Array.from(this.buttons.keys(), (box) => box.depth));
    this.graph.style.height = `${(depth + 1) * ROW_PIXELS}px`;
    this.graph.replaceChildren(...this.buttons.values());
    this.reset.disabled = this.zoom === this.root;
    this.section.querySelector('.matches').textContent = this.search.value.trim()
      ? `${this.shareText(matched)} matches` : '';
    this.focus(this.buttons.has(this.current) ? this.current : this.zoom, hadFocus);
  }

  // One box is in the order of the Tab key; the arrows reach the others.
  focus(box, take = true) {
    if (this.buttons.has(this.current)) this.buttons.get(this.current).tabIndex = -1;
    this.current = box;
    this.buttons.get(box).tabIndex = 0;
    if (take) this.buttons.get(box).focus();
    this.describe(box);
  }

  zoomTo(box) {
    this.zoom = box;
    this.draw();
    this.focus(box);
  }

  onKey(event) {
    const shown = Array.from(this.buttons.keys());
    const level = shown.filter((box) => box.depth === this.current.depth);
    const place = level.indexOf(this.current);
    const neighbours = {
      ArrowUp: this.current.parent,
      ArrowDown: shown.find((box) => box.parent === this.current),
      ArrowLeft: level[place - 1],
      ArrowRight: level[place + 1],
    };

    if (event.key === 'Escape') this.zoomTo(this.root);
    if (!(event.key in neighbours)) return;
    event.preventDefault();
    this.focus(neighbours[event.key] || this.current);
  }
}
