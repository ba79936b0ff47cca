import type { IDocumentWidgetOpener } from '@jupyterlab/docmanager';

export type Document = Parameters<IDocumentWidgetOpener['open']>[0];

/** The documents that are open in this tab. */
export class OpenDocuments {
  private documents = new Set<Document>();

  /** `onOpened` is called once for each, when its contents have loaded. */
  constructor(opener: IDocumentWidgetOpener, onOpened: (document: Document) => void) {
    opener.opened.connect((_, document) => {
      if (!this.documents.has(document)) {
        this.documents.add(document);
        document.disposed.connect(() => this.documents.delete(document));
        void document.context.ready.then(() => onOpened(document));
      }
    });
  }

  /** Those that show `path`, or without one, all. */
  showing(path?: string): Document[] {
    return [...this.documents].filter(({ context }) => !path || context.path === path);
  }

  async saveChanges(path?: string): Promise<void> {
    for (const { context } of this.showing(path)) {
      if (context.model.dirty) {
        await context.save();
      }
    }
  }

  async reload(path: string): Promise<void> {
    for (const { context } of this.showing(path)) {
      await context.revert();
    }
  }
}
