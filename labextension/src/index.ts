import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import litePlugins from './lite';

const plugins: JupyterFrontEndPlugin<unknown>[] = [...litePlugins];

export default plugins;
