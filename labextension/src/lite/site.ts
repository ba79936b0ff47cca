import { PageConfig } from '@jupyterlab/coreutils';

import type { Site } from './worker/protocol';

/** The URL of a file in the runtime folder. Only a site from `borch lite build` has one. */
export function runtimeUrl(name: string): string {
  return new URL(PageConfig.getOption('borchRuntimeUrl') + name, location.href).href;
}

export function isClassroom(): boolean {
  return PageConfig.getOption('borchRuntimeUrl') !== '';
}

let versions: Promise<Map<string, string>> | undefined;

/** The version of each of the teacher's files, as the site was when the page opened. */
export function publishedVersions(): Promise<Map<string, string>> {
  return (versions ??= fetch(runtimeUrl('site.json'), { cache: 'no-cache' })
    .then((response) => response.json() as Promise<Site>)
    .then(({ files }) => new Map(files.flatMap((f) => (f.version ? [[f.path, f.version]] : [])))));
}

/** The teacher's file, past the HTTP cache, which is left with this copy. */
export async function fetchPublished(path: string): Promise<Uint8Array> {
  const address = path.split('/').map(encodeURIComponent).join('/');
  const response = await fetch(`${PageConfig.getBaseUrl()}files/${address}`, { cache: 'reload' });
  if (!response.ok) {
    throw new Error(`The site did not send ${path} (${response.status}).`);
  }
  return new Uint8Array(await response.arrayBuffer());
}
