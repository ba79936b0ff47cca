// Runs Python source in Pyodide under Node, with host folders on sys.path as /mnt/0, /mnt/1, ...
//   node pyodide_run.mjs PYODIDE_DIR NUMPY_WHEEL 'PYTHON SOURCE' [FOLDER ...]
import path from "node:path";
import { pathToFileURL } from "node:url";

const [pyodideDir, numpyWheel, source, ...folders] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(path.resolve(pyodideDir, "pyodide.mjs")));
const pyodide = await loadPyodide();
await pyodide.loadPackage(path.resolve(numpyWheel), { messageCallback() {} });
pyodide.runPython("import sys; sys.dont_write_bytecode = True");
folders.forEach((folder, i) => {
  pyodide.mountNodeFS(`/mnt/${i}`, path.resolve(folder));
  pyodide.runPython(`sys.path.append("/mnt/${i}")`);
});
try {
  await pyodide.runPythonAsync(source);
} catch (error) {
  // Left uncaught, Node prints Pyodide's one-megabyte source line as well.
  console.error(error.message);
  process.exit(1);
}
