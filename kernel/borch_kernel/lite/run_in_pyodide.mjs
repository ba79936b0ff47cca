// node run_in_pyodide.mjs PYODIDE_FOLDER SCRIPT FOLDER: runs `python SCRIPT FOLDER` in Pyodide.
import { readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';

const [core, script, folder] = process.argv.slice(2);
try {
  const { loadPyodide } = await import(pathToFileURL(join(core, 'pyodide.mjs')));
  const pyodide = await loadPyodide({ indexURL: core + sep });
  pyodide.mountNodeFS('/folder', folder);
  pyodide.runPython('import sys; sys.argv = ["script", "/folder"]');
  pyodide.runPython(readFileSync(script, 'utf8'));
} catch (error) {
  // Left uncaught, it would be printed with a megabyte of minified source.
  console.error(error.message);
  process.exit(1);
}
