import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import { IMainMenu } from '@jupyterlab/mainmenu';

import { OpenDocuments } from './documents';
import { isClassroom, publishedVersions } from './site';
import { StudentFiles } from './storage';
import { Updates } from './updates';

const kernelPlugin: JupyterFrontEndPlugin<void> = {
  id: 'borch-labextension:lite-kernel',
  description: 'Provides the PyTorch (lite) kernel in a JupyterLite classroom.',
  autoStart: true,
  activate: async (app) => (await import('./kernel')).registerKernel(app),
};

const classroomPlugin: JupyterFrontEndPlugin<void> = {
  id: 'borch-labextension:lite-classroom',
  description: "Offers the teacher's updates, and backs up and restores a student's work.",
  autoStart: true,
  requires: [IDocumentWidgetOpener],
  optional: [IMainMenu, ICommandPalette],
  activate: (
    app,
    opener: IDocumentWidgetOpener,
    menu: IMainMenu | null,
    palette: ICommandPalette | null,
  ) => {
    const files = StudentFiles.of(app);
    const documents = new OpenDocuments(opener, (document) => void updates.offerIn(document));
    const updates: Updates = new Updates(files, documents);
    void app.restored.then(() => updates.offerForData());

    let published = new Map<string, string>();
    void publishedVersions().then((versions) => (published = versions));
    const currentPath = () =>
      documents.showing().find((each) => each === app.shell.currentWidget)?.context.path ?? '';

    const commands = {
      'borch:reset-lesson': {
        label: 'Reset This Lesson…',
        isEnabled: () => published.has(currentPath()),
        execute: () => updates.reset(currentPath()),
      },
      'borch:download-work': {
        label: 'Download All My Work',
        execute: async () => (await import('./backup')).downloadWork(files, documents),
      },
      'borch:restore-work': {
        label: 'Restore My Work from a Zip…',
        execute: async () => (await import('./backup')).restoreWork(files, documents),
      },
    };
    for (const [command, options] of Object.entries(commands)) {
      app.commands.addCommand(command, options);
      palette?.addItem({ command, category: 'Classroom' });
    }
    const items = Object.keys(commands).map((command) => ({ command }));
    menu?.fileMenu.addGroup(items, 5);
  },
};

const plugins: JupyterFrontEndPlugin<unknown>[] = isClassroom()
  ? [kernelPlugin, classroomPlugin]
  : [];

export default plugins;
