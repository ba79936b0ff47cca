import { element, spoken, type Child } from '../dom';
import { count, text, type Fields } from '../json';

/** Text in which backticks enclose code. */
export function prose(value: unknown): Child[] {
  return text(value)
    .split(/`([^`]+)`/)
    .map((part, index) => (index % 2 ? element('code', {}, part) : part));
}

function line(kind: string, gutter: string, ...code: Child[]): HTMLElement {
  return element(
    'div',
    { class: `borch-line ${kind}` },
    element('span', { class: 'borch-gutter', 'aria-hidden': 'true' }, gutter),
    element('span', { class: 'borch-source' }, ...code),
  );
}

/** Numbered lines of the learner's code, with the part at fault marked. */
export function excerpt(source: Fields): HTMLElement {
  const marked = text(source.marked).split('\n');
  const lines = marked.map((piece, index) => {
    const indent = index ? piece.slice(0, piece.length - piece.trimStart().length) : '';
    const words = piece.slice(indent.length);
    const children = [
      index === 0 && text(source.before),
      indent,
      words && element('mark', {}, words),
      index === marked.length - 1 && text(source.after),
    ];
    return line('', String(count(source.line) + index), ...children);
  });
  const place = `${text(source.where)}, line ${count(source.line)}`;
  const label = text(source.label) ? [': ', ...prose(source.label)] : [];
  return element(
    'figure',
    { class: 'borch-excerpt' },
    element('figcaption', {}, place, ...label),
    element('div', { class: 'borch-listing' }, ...lines),
  );
}

/** A line, with the words in which it differs from `other` set in relief. */
function difference(own: string, other: string): Child[] {
  const words = (source: string) => source.match(/[\p{L}\p{N}_]+|[^]/gu) ?? [];
  const [mine, theirs] = [words(own), words(other)];
  const shared = Math.min(mine.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shared && mine[head] === theirs[head]) {
    head++;
  }
  while (head + tail < shared && mine.at(-1 - tail) === theirs.at(-1 - tail)) {
    tail++;
  }
  const middle = mine.slice(head, mine.length - tail).join('');
  return [
    mine.slice(0, head).join(''),
    middle && element('b', {}, middle),
    mine.slice(mine.length - tail).join(''),
  ];
}

/** The lines that a fix removes and adds, among those that it keeps. */
export function changes(all: Fields[]): HTMLElement {
  const lines = all.map((change, index) => {
    const source = text(change.text);
    if (change.sign !== '+' && change.sign !== '-') {
      return line('', '', source);
    }
    const step = change.sign === '+' ? -1 : 1;
    const other = all[index + step];
    const isOneForOne =
      other?.sign === (change.sign === '+' ? '-' : '+') &&
      all[index - step]?.sign !== change.sign &&
      all[index + 2 * step]?.sign !== other.sign;
    const code = isOneForOne ? difference(source, text(other.text)) : [source];
    return change.sign === '+'
      ? line('borch-added', '+', spoken('Add: '), ...code)
      : line('borch-removed', '−', spoken('Remove: '), ...code);
  });
  return element('div', { class: 'borch-listing borch-changes' }, ...lines);
}
