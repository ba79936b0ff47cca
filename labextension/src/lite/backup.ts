/** "Download all my work" as a zip, and the restore from one. */

import { Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';
import { Widget } from '@lumino/widgets';
import { unzipSync, zipSync, type UnzipFileFilter } from 'fflate';

import { element } from '../dom';
import type { OpenDocuments } from './documents';
import { isSameWork } from './notebooks';
import { fetchPublished, publishedVersions } from './site';
import type { StudentFiles } from './storage';

const MAX_BYTES = 2 ** 30;
const TOO_LARGE = 'It holds more than 1 GB, which is too much for a browser tab.';
const SYSTEM_FILE = /(^|\/)(__MACOSX\/|\.DS_Store$|Thumbs\.db$)/;

function tell(title: string, ...body: (HTMLElement | string)[]): Promise<unknown> {
  const node = element('div', {}, ...body);
  return showDialog({ title, body: new Widget({ node }), buttons: [Dialog.okButton()] });
}

export async function downloadWork(files: StudentFiles, documents: OpenDocuments): Promise<void> {
  await documents.saveChanges();
  const members: Record<string, Uint8Array> = {};
  for (const path of await files.paths()) {
    const file = await files.read(path);
    if (file.kind === 'file') {
      members[path] = file.bytes;
    }
  }
  if (Object.keys(members).length === 0) {
    await tell('Nothing to download', 'You have not changed or made any file yet.');
    return;
  }
  const href = URL.createObjectURL(new Blob([zipSync(members, { level: 1 })]));
  const today = new Date().toLocaleDateString('sv'); // Sweden writes 2030-01-31
  element('a', { href, download: `my-work-${today}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function readZip(zip: File): Promise<[string, Uint8Array][]> {
  if (zip.size > MAX_BYTES) {
    throw new Error(TOO_LARGE);
  }
  const bytes = new Uint8Array(await zip.arrayBuffer());
  let total = 0;
  const unzip = (filter: UnzipFileFilter) => {
    try {
      return unzipSync(bytes, { filter });
    } catch {
      throw new Error('It is not a zip file, or it is damaged.');
    }
  };
  unzip(({ originalSize }) => ((total += originalSize), false));
  if (total > MAX_BYTES) {
    throw new Error(TOO_LARGE);
  }
  return Object.entries(unzip(() => true))
    .map(([name, content]): [string, Uint8Array] => [name.replaceAll('\\', '/'), content])
    .filter(([path]) => !path.endsWith('/') && !SYSTEM_FILE.test(path));
}

/** Restores one file, beside the student's own if that differs. Returns what it did. */
async function restoreFile(
  files: StudentFiles,
  path: string,
  bytes: Uint8Array,
  namesInZip: string[],
): Promise<string> {
  const parts = path.split('/');
  if (parts.some((part) => ['', '.', '..'].includes(part) || part.includes(':'))) {
    return 'left out, since it is not a path inside your files';
  }
  const here = await files.read(path);
  if (here.kind === 'file' && isSameWork(path, here.bytes, bytes)) {
    return 'already here';
  }
  const isPublished = (await publishedVersions()).has(path);
  const holdsNoWork =
    here.kind === 'absent' ||
    (here.kind === 'file' &&
      isPublished &&
      isSameWork(path, here.bytes, await fetchPublished(path)));
  const target = holdsNoWork ? path : await files.unusedPath(path, 'restored', namesInZip);
  await files.apply({ path: target, kind: 'file', bytes });
  return holdsNoWork ? 'restored' : `differs from the file here, so restored as ${target}`;
}

async function restoreZip(zip: File, files: StudentFiles, documents: OpenDocuments): Promise<void> {
  const members = await readZip(zip);
  await documents.saveChanges();
  const names = members.map(([path]) => path);
  const outcomes = [];
  for (const [path, bytes] of members) {
    const outcome = await restoreFile(files, path, bytes, names).catch(
      (error: Error) => `not restored: ${error.message}`,
    );
    if (outcome === 'restored') {
      await documents.reload(path).catch(() => undefined); // Jupyter reports a bad notebook itself
    }
    outcomes.push(element('li', {}, `${path}: ${outcome}`));
  }
  const summary = outcomes.length ? 'None of your work was overwritten.' : 'It holds no files.';
  await tell(`Restored from ${zip.name}`, summary, element('ul', {}, ...outcomes));
}

export function restoreWork(files: StudentFiles, documents: OpenDocuments): void {
  const chooser = element('input', { type: 'file', accept: '.zip' });
  chooser.onchange = () => {
    const zip = chooser.files?.[0];
    if (zip) {
      restoreZip(zip, files, documents).catch((error: Error) =>
        showErrorMessage(`Could not restore from ${zip.name}`, error.message),
      );
    }
  };
  chooser.click();
}
