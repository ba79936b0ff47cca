import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig, PathExt } from '@jupyterlab/coreutils';
import { IDefaultDrive, type Contents } from '@jupyterlab/services';
import type { BrowserStorageDrive } from '@jupyterlite/services';
import { Signal } from '@lumino/signaling';

import { publishedVersions } from './site';
import type { FileChange } from './worker/protocol';

const CHUNK_BYTES = 3 * 2 ** 13;

function toBase64(bytes: Uint8Array): string {
  const parts: string[] = [];
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    const chunk = bytes.subarray(start, start + CHUNK_BYTES);
    parts.push(btoa(String.fromCharCode.apply(null, chunk as unknown as number[])));
  }
  return parts.join('');
}

function bytesOf({ format, content }: { format: unknown; content: unknown }): Uint8Array {
  if (format !== 'base64') {
    const isText = format === 'text' || content === '';
    return new TextEncoder().encode(isText ? String(content) : JSON.stringify(content, null, 1));
  }
  const binary = atob(String(content));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) {
    bytes[i] = binary.charCodeAt(i);
  }
  return bytes;
}

/** JupyterLite's drive reads a path as part of a URL. */
function escaped(path: string): string {
  return path.replaceAll('%', '%25');
}

/** The files that a student has saved in this browser, as bytes. The teacher's are not among them. */
export class StudentFiles {
  /** The path of each change, in this tab or another, and the `author` that `apply` was given. */
  readonly changed = new Signal<this, { path: string; author?: object }>(this);

  private authors = new Map<string, object | undefined>();

  private constructor(private app: JupyterFrontEnd) {
    const otherTabs = new BroadcastChannel(`borch-files ${PageConfig.getBaseUrl()}`);
    otherTabs.onmessage = ({ data }: MessageEvent<string>) => this.changed.emit({ path: data });
    this.contents.fileChanged.connect((_, { oldValue, newValue }) => {
      for (const path of new Set([oldValue?.path, newValue?.path])) {
        if (path) {
          this.changed.emit({ path, author: this.authors.get(path) });
          otherTabs.postMessage(path);
        }
      }
    });
  }

  private static instance: StudentFiles | undefined;

  static of(app: JupyterFrontEnd): StudentFiles {
    return (this.instance ??= new StudentFiles(app));
  }

  private get contents(): Contents.IManager {
    return this.app.serviceManager.contents;
  }

  private async store() {
    const drive = await this.app.resolveRequiredService(IDefaultDrive);
    // The drive's public methods cannot tell a student's copy from the teacher's file under it.
    return (drive as BrowserStorageDrive)['storage'];
  }

  /** Files and folders, each folder before what is in it. */
  async paths(): Promise<string[]> {
    return (await (await this.store()).keys()).sort();
  }

  async read(path: string): Promise<FileChange> {
    const model = await (await this.store()).getItem<Contents.IModel>(path);
    if (!model || model.type === 'directory') {
      return { path, kind: model ? 'directory' : 'absent' };
    }
    return { path, kind: 'file', bytes: bytesOf(model) };
  }

  async apply(change: FileChange, author?: object): Promise<void> {
    const { path } = change;
    this.authors.set(path, author);
    try {
      if (change.kind === 'absent') {
        await this.contents.delete(escaped(path));
        return;
      }
      const folder = PathExt.dirname(path);
      if (folder && !(await this.contents.get(escaped(folder)).catch(() => undefined))) {
        await this.apply({ path: folder, kind: 'directory' }, author);
      }
      await this.contents.save(
        escaped(path),
        change.kind === 'file'
          ? { type: 'file', format: 'base64', content: toBase64(change.bytes) }
          : { type: 'directory', format: 'json' },
      );
    } finally {
      this.authors.delete(path);
    }
  }

  /** A path like "lesson (label).ipynb" that neither the student nor the teacher has used. */
  async unusedPath(path: string, label: string, reserved: string[] = []): Promise<string> {
    const published = (await publishedVersions()).keys();
    const taken = new Set([...(await this.paths()), ...published, ...reserved]);
    const extension = PathExt.extname(path);
    const stem = path.slice(0, path.length - extension.length);
    for (let number = 1; ; number++) {
      const candidate = `${stem} (${label}${number > 1 ? ` ${number}` : ''})${extension}`;
      if (!taken.has(candidate)) {
        return candidate;
      }
    }
  }
}
