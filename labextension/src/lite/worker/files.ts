import type { FileSystem, Node } from './pyodide.js';

const INPUT_OUTPUT_ERROR = 29;

/** Fetches while Python waits, which only a worker may do. */
export function fetchNow(url: URL | string): Uint8Array | undefined {
  const request = new XMLHttpRequest();
  request.open('GET', url, false);
  request.responseType = 'arraybuffer';
  try {
    request.send();
  } catch {
    return undefined;
  }
  return request.status === 200 ? new Uint8Array(request.response as ArrayBuffer) : undefined;
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/'));
}

/** Makes `bytes` a file's contents, without a copy. */
export function setContents(node: Node, bytes: Uint8Array): void {
  const plain = { value: bytes, writable: true, configurable: true };
  Object.defineProperty(node, 'contents', plain).usedBytes = bytes.length;
}

/** Makes a file's contents load from a URL when they are first read. */
export function setSource(fs: FileSystem, node: Node, size: number, url: URL): void {
  node.usedBytes = size;
  Object.defineProperty(node, 'contents', {
    configurable: true,
    set: (bytes: Uint8Array) => setContents(node, bytes),
    get: () => {
      const bytes = fetchNow(url);
      if (!bytes) {
        throw new fs.ErrnoError(INPUT_OUTPUT_ERROR);
      }
      setContents(node, bytes);
      return bytes;
    },
  });
}
