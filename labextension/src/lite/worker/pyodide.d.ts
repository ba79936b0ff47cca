/** The parts of Pyodide and of Emscripten's in-memory file system that the worker uses. */

export interface Node {
  id: number;
  mode: number;
  ctime: number;
  mtime: number;
  usedBytes: number;
  contents: Uint8Array | Record<string, Node>;
}

export interface FileSystem {
  ErrnoError: new (code: number) => Error;
  streams: ({ node: Node; isWrite: boolean } | null)[];
  analyzePath(path: string): { object: Node | null };
  chdir(path: string): void;
  create(path: string): Node;
  cwd(): string;
  isDir(mode: number): boolean;
  isFile(mode: number): boolean;
  mkdirTree(path: string): void;
  readFile(path: string): Uint8Array;
  rmdir(path: string): void;
  unlink(path: string): void;
}

export interface Pyodide {
  FS: FileSystem;
  _module: { HEAP32: Int32Array; __Py_emscripten_signal_clock: number };
  pyimport(name: string): unknown;
  setInterruptBuffer(buffer: { 0: number }): void;
}

export interface PyodideModule {
  loadPyodide: (options: object) => Promise<Pyodide>;
}
