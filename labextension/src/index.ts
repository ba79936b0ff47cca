import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { cardPlugin } from './card';
import litePlugins from './lite';
import { panelPlugin } from './panel';

const plugins: JupyterFrontEndPlugin<unknown>[] = [cardPlugin, panelPlugin, ...litePlugins];

export default plugins;
