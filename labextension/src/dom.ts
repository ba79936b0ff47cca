export type Child = Node | string | false | undefined;

/** An element. Strings become text nodes, so users' text is never read as markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string>,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children.filter((child): child is Node | string => Boolean(child)));
  return node;
}

/** Words that only a screen reader gets, where others see a colour or a position. */
export function spoken(words: string): HTMLElement {
  return element('span', { class: 'borch-spoken' }, words);
}
