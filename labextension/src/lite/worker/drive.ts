import { parentOf, setContents, setSource } from './files.js';
import type { FileChange, PublishedFile } from './protocol.js';
import type { FileSystem, Node } from './pyodide.js';

export const DRIVE = '/drive';

function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(`${folder}/`);
}

/**
 * The files that Python sees: the teacher's, fetched when first read, under the student's own.
 *
 * The stock drive goes through a service worker. That is not ready on a first visit, does not
 * exist over plain http, and re-encodes text and JSON. This one lives in memory, and trades its
 * changes with the page.
 */
export class Drive {
  /** For each path, the state of it that the page knows. */
  private shared = new Map<string, string>();

  constructor(
    private fs: FileSystem,
    private published: PublishedFile[],
    private root: URL,
  ) {
    fs.mkdirTree(DRIVE);
    published.forEach((file) => this.addPublished(file));
  }

  apply(changes: FileChange[]): void {
    for (const change of changes) {
      if (change.kind === 'absent') {
        this.remove(change.path);
        const uncovered = this.published.filter(({ path }) => isWithin(path, change.path));
        uncovered.forEach((file) => this.addPublished(file));
        continue;
      }
      const node = this.ensure(change.path, change.kind === 'directory');
      if (change.kind === 'file') {
        setContents(node, change.bytes);
        node.mtime = Date.now(); // for %autoreload
      }
      this.markShared(change.path, node);
    }
  }

  /** What Python has changed since last asked. A file that is being written may be half there. */
  takeChanges({ evenIfOpen }: { evenIfOpen: boolean }): FileChange[] {
    const open = new Set(this.fs.streams.map((stream) => stream?.isWrite && stream.node));
    const gone = new Set(this.shared.keys());
    const changes: FileChange[] = [];
    for (const [path, node] of this.walk(this.find(''), '')) {
      gone.delete(path);
      if (this.shared.get(path) === this.stateOf(node) || (open.has(node) && !evenIfOpen)) {
        continue;
      }
      try {
        changes.push(
          this.fs.isDir(node.mode)
            ? { path, kind: 'directory' }
            : { path, kind: 'file', bytes: this.fs.readFile(`${DRIVE}/${path}`) },
        );
        this.markShared(path, node);
      } catch {
        // A renamed file of the teacher's could not be fetched. The next scan tries again.
      }
    }
    // Last, so that a renamed file is stored under its new name before it loses the old one.
    for (const path of gone) {
      this.shared.delete(path);
      changes.push({ path, kind: 'absent' });
    }
    return changes;
  }

  private *walk(folder: Node | null, prefix: string): Generator<[string, Node]> {
    for (const [name, node] of Object.entries((folder?.contents ?? {}) as Record<string, Node>)) {
      if (this.fs.isFile(node.mode)) {
        yield [prefix + name, node];
      } else if (this.fs.isDir(node.mode) && name !== '__pycache__') {
        yield [prefix + name, node];
        yield* this.walk(node, `${prefix}${name}/`);
      }
    }
  }

  private stateOf(node: Node): string {
    return this.fs.isDir(node.mode) ? 'directory' : `${node.id} ${node.ctime} ${node.usedBytes}`;
  }

  private markShared(path: string, node: Node): void {
    node.ctime -= 1; // so that even a write within this millisecond shows
    this.shared.set(path, this.stateOf(node));
  }

  private find(path: string): Node | null {
    return this.fs.analyzePath(`${DRIVE}/${path}`).object;
  }

  private ensure(path: string, isFolder: boolean): Node {
    const node = this.find(path);
    if (node && this.fs.isDir(node.mode) === isFolder) {
      return node;
    }
    if (node) {
      this.remove(path);
    }
    if (path.includes('/')) {
      this.ensure(parentOf(path), true);
    }
    if (!isFolder) {
      return this.fs.create(`${DRIVE}/${path}`);
    }
    this.fs.mkdirTree(`${DRIVE}/${path}`);
    return this.ensure(path, true);
  }

  /** The working directory is only emptied. */
  private remove(path: string): void {
    const node = this.find(path);
    if (node && this.fs.isDir(node.mode)) {
      Object.keys(node.contents).forEach((name) => this.remove(`${path}/${name}`));
      if (!isWithin(this.fs.cwd(), `${DRIVE}/${path}`)) {
        this.fs.rmdir(`${DRIVE}/${path}`);
        this.shared.delete(path);
      }
    } else if (node) {
      this.fs.unlink(`${DRIVE}/${path}`);
      this.shared.delete(path);
    }
  }

  private addPublished({ path, size = 0, version }: PublishedFile): void {
    const node = this.ensure(path, !version);
    if (version) {
      const address = path.split('/').map(encodeURIComponent).join('/');
      setSource(this.fs, node, size, new URL(`files/${address}?v=${version}`, this.root));
    }
    this.markShared(path, node);
  }
}
