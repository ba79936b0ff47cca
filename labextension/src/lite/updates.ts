import {
  Dialog,
  Notification,
  showDialog,
  showErrorMessage,
  type MainAreaWidget,
} from '@jupyterlab/apputils';
import { PageConfig, PathExt } from '@jupyterlab/coreutils';
import { Widget } from '@lumino/widgets';

import { element } from '../dom';
import type { Document, OpenDocuments } from './documents';
import { isSameWork, lessonVersion } from './notebooks';
import { fetchPublished, publishedVersions } from './site';
import type { StudentFiles } from './storage';

const TAKE_IT = 'Get the new version';

/** Where we note which version a copy began as, for files that cannot hold that themselves. */
function noteKey(path: string): string {
  return `borch-version ${PageConfig.getBaseUrl()}files/${path}`;
}

function button(label: string, kind: string, onClick: () => void): HTMLElement {
  const node = element('button', { class: `jp-mod-styled ${kind}` }, label);
  node.onclick = onClick;
  return node;
}

/** A student's saved copy hides the teacher's file. This tells them when that file has changed. */
export class Updates {
  private banners = new Map<Document, Widget>();

  constructor(
    private files: StudentFiles,
    private documents: OpenDocuments,
  ) {
    files.changed.connect((_, { path }) => void this.noteVersion(path));
  }

  async offerIn(document: Document): Promise<void> {
    if (!(await this.isOutdated(document.context.path))) {
      return;
    }
    const words = 'There is a newer version of this file. If you take it, your copy is kept too.';
    const node = element(
      'div',
      { class: 'borch-update', role: 'status' },
      element('span', {}, words),
      button(TAKE_IT, 'jp-mod-accept', () => void this.takePublished(document.context.path)),
      button('Not now', 'jp-mod-reject', () => this.removeBanner(document)),
    );
    const banner = new Widget({ node });
    this.banners.set(document, banner);
    document.disposed.connect(() => this.banners.delete(document));
    (document as Document & Pick<MainAreaWidget, 'contentHeader'>).contentHeader.addWidget(banner);
  }

  /** A data file or module may never be opened, so its update is announced at the start. */
  async offerForData(): Promise<void> {
    for (const path of await this.files.paths()) {
      if (!path.endsWith('.ipynb') && (await this.isOutdated(path))) {
        Notification.info(`Your copy of ${path} hides a newer version.`, {
          autoClose: false,
          actions: [{ label: TAKE_IT, callback: () => void this.takePublished(path) }],
        });
      }
    }
  }

  async reset(path: string): Promise<void> {
    const answer = await showDialog({
      title: 'Reset this lesson?',
      body: `${PathExt.basename(path)} goes back to the teacher's version. Your copy is kept under another name.`,
      buttons: [Dialog.cancelButton(), Dialog.okButton({ label: 'Reset' })],
    });
    if (answer.button.accept) {
      await this.takePublished(path);
    }
  }

  private async takePublished(path: string): Promise<void> {
    try {
      const published = await fetchPublished(path); // first, so that a failure changes nothing
      await this.documents.saveChanges(path);
      const mine = await this.files.read(path);
      if (mine.kind === 'file' && !isSameWork(path, mine.bytes, published)) {
        const copy = await this.files.unusedPath(path, 'my copy');
        await this.files.apply({ ...mine, path: copy });
        Notification.success(`Your work is kept in ${PathExt.basename(copy)}.`, {
          autoClose: 10_000,
        });
      }
      await this.files.apply({ path, kind: 'absent' });
      await this.documents.reload(path);
      this.documents.showing(path).forEach((document) => this.removeBanner(document));
    } catch (error) {
      await showErrorMessage("Could not get the teacher's version", String(error));
    }
  }

  private removeBanner(document: Document): void {
    this.banners.get(document)?.dispose();
    this.banners.delete(document);
  }

  private async isOutdated(path: string): Promise<boolean> {
    const current = (await publishedVersions()).get(path);
    const mine = current ? await this.files.read(path) : undefined;
    if (mine?.kind !== 'file') {
      return false;
    }
    const began = lessonVersion(path, mine.bytes) || localStorage.getItem(noteKey(path));
    // With no version, the student's file had this name before the teacher's did.
    return began !== current;
  }

  private async noteVersion(path: string): Promise<void> {
    const current = (await publishedVersions()).get(path);
    if (!current) {
      return;
    }
    if (!(await this.files.paths()).includes(path)) {
      localStorage.removeItem(noteKey(path));
    } else if (localStorage.getItem(noteKey(path)) === null) {
      localStorage.setItem(noteKey(path), current);
    }
  }
}
