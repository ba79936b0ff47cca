import { Cell } from '@jupyterlab/cells';
import { Notebook } from '@jupyterlab/notebook';
import type { Widget } from '@lumino/widgets';

/** Put code in a new cell under the one that shows `output`, and move the cursor there. */
export async function insertBelow(output: Widget, code: string): Promise<void> {
  let cell: Widget | null = output;
  while (cell && !(cell instanceof Cell)) {
    cell = cell.parent;
  }
  const notebook = cell?.parent;
  if (!(notebook instanceof Notebook) || !notebook.model) {
    return;
  }
  const index = notebook.widgets.findIndex((each) => each === cell) + 1;
  const isThereAlready = notebook.widgets[index]?.model.sharedModel.getSource() === code;
  if (!isThereAlready) {
    const metadata = { trusted: true }; // as for any new cell: it has no outputs yet
    notebook.model.sharedModel.insertCell(index, { cell_type: 'code', source: code, metadata });
  }
  notebook.deselectAll();
  notebook.activeCellIndex = index;
  await notebook.scrollToItem(index);
  await notebook.activeCell?.ready;
  notebook.mode = 'edit';
}
