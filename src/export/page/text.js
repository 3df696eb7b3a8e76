// Numbers as text, and elements. Names only ever become text nodes.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function scaled(number, steps) {
  const [size, unit] = steps.find(([least]) => Math.abs(number) >= least * 0.9995) || steps.at(-1);
  return `${Number((number / size).toPrecision(3))}${unit}`;
}

export function timeText(ns) {
  return ns ? scaled(ns, [[3.6e12, ' h'], [1e9, ' s'], [1e6, ' ms'], [1e3, ' µs']]) : '0';
}

export function countText(count) {
  return scaled(Math.round(count), [[1e12, 'T'], [1e9, 'G'], [1e6, 'M'], [1e3, 'k'], [1, '']]);
}

export function percentText(percent) {
  return `${percent.toFixed(1)}%`;
}

export function ratioText(ratio) {
  return String(Number(ratio.toPrecision(3)));
}

export function plural(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}
