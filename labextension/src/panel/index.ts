import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';
import { LabIcon } from '@jupyterlab/ui-components';

import { TensorPanel } from './widget';

const COMMAND = 'borch:show-panel';

const icon = new LabIcon({
  name: 'borch:tensor',
  svgstr:
    '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 64 64">' +
    '<path class="jp-icon3" fill="#616161" ' +
    'd="M32 4 56 17 32 30 8 17zM6 22l24 13v26L6 48zM58 22 34 35v26l24-13z"/></svg>',
});

/** Adds the panel of tensors and models to the right sidebar. */
export const panelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'borch-labextension:panel',
  description: "Lists a notebook's live tensors and models.",
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer],
  activate: (
    app,
    notebooks: INotebookTracker,
    palette: ICommandPalette | null,
    restorer: ILayoutRestorer | null,
  ) => {
    const panel = new TensorPanel(notebooks);
    panel.title.icon = icon;
    panel.title.caption = 'Tensors and models';
    app.shell.add(panel, 'right', { rank: 50 });
    restorer?.add(panel, panel.id);
    app.commands.addCommand(COMMAND, {
      label: 'Show Tensors and Models',
      execute: () => app.shell.activateById(panel.id),
    });
    palette?.addItem({ command: COMMAND, category: 'PyTorch (lite)' });
    app.contextMenu.addItem({ command: COMMAND, selector: '.jp-Notebook', rank: 100 });
  },
};
