import { element, spoken, type Child } from '../dom';
import { count, fields, list, text, type Fields } from '../json';

function table(caption: string, rows: Child[][]): HTMLElement {
  const row = ([first, ...others]: Child[]) =>
    element(
      'tr',
      {},
      element('th', { scope: 'row' }, first),
      ...others.map((cell) => element('td', {}, cell)),
    );
  return element(
    'table',
    {},
    element('caption', {}, caption),
    element('tbody', {}, ...rows.map(row)),
  );
}

export function operands(all: Fields[]): HTMLElement {
  const rows = all.map((operand) => {
    const sizes = list(operand.shape).map(text);
    return [
      text(operand.name),
      `(${sizes.join(', ')}${sizes.length === 1 ? ',' : ''})`,
      element(
        'span',
        { class: 'borch-quiet' },
        text(operand.dtype),
        operand.requires_grad === true && ', requires grad',
      ),
    ];
  });
  return table('Operands', rows);
}

function markedTable(figure: Fields): HTMLElement {
  const marked = new Set(list(figure.marked).map((cell) => list(cell).map(text).join()));
  const rows = list(figure.rows).map((row, r) =>
    list(row).map((cell, c) =>
      marked.has(`${r},${c}`) ? element('mark', {}, text(cell), spoken(' (at fault)')) : text(cell),
    ),
  );
  return table(text(figure.caption), rows);
}

/** Two blocks, with the edges that should be equally long picked out. */
function product(figure: Fields): HTMLElement {
  const [left, right] = [fields(figure.left), fields(figure.right)];
  const sizes = [...new Set([left.rows, left.columns, right.rows, right.columns].map(count))];
  // Lengths keep the order of the sizes, not their ratio: 2 x 784 must still be legible.
  const length = (size: unknown) => `${34 + 16 * sizes.filter((s) => s < count(size)).length}px`;
  const matrix = (of: Fields, clash: 'rows' | 'columns') => {
    const size = (side: 'rows' | 'columns') =>
      element(side === clash ? 'mark' : 'span', { class: `borch-${side}` }, text(of[side]));
    const block = element('span', { class: `borch-block borch-clash-${clash}` });
    Object.assign(block.style, { width: length(of.columns), height: length(of.rows) });
    const name = element('span', { class: 'borch-name', title: text(of.name) }, text(of.name));
    return element('div', { class: 'borch-matrix' }, size('columns'), size('rows'), block, name);
  };
  const description =
    `${text(left.name)} has ${count(left.rows)} rows and ${count(left.columns)} columns. ` +
    `It is multiplied by ${text(right.name)}, which has ${count(right.rows)} rows and ` +
    `${count(right.columns)} columns.`;
  return element(
    'div',
    { class: 'borch-product', role: 'img', 'aria-label': description },
    matrix(left, 'columns'),
    element('span', { class: 'borch-quiet' }, '@'),
    matrix(right, 'rows'),
  );
}

/** A table or a picture. One of an unknown type is left out; the card's words stand alone. */
export function figure(source: Fields): HTMLElement | undefined {
  switch (source.type) {
    case 'table':
      return markedTable(source);
    case 'product':
      return product(source);
  }
}
