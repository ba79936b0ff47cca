/** Loaded only in a classroom: on the desktop, the JupyterLite packages do not exist. */

import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { KernelMessage } from '@jupyterlab/services';
import { IServiceWorkerManager } from '@jupyterlite/apputils';
import { PyodideKernel } from '@jupyterlite/pyodide-kernel';
import { IKernelClient, IKernelSpecs, type IKernel } from '@jupyterlite/services';
import { PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import { StartProgress } from './progress';
import { runtimeUrl } from './site';
import { StudentFiles } from './storage';
import type { FileChange, FromWorker, ToWorker } from './worker/protocol';

type Reply = KernelMessage.IExecuteReplyMsg['content'];

const STOPS_PER_CELL = 32;
// Our worker has unpacked these, so the stock one is not to install them.
const PRELOADED = ['comm', 'ipykernel', 'ipython', 'jedi', 'micropip', 'piplite', 'pyodide-kernel'];

/** The worker that the page started as it opened, or for later kernels, a new one. */
function takeWorker(): Worker {
  const page = window as { borchWorker?: Worker };
  const worker = page.borchWorker ?? new Worker(runtimeUrl('worker.js'), { type: 'module' });
  delete page.borchWorker;
  return worker;
}

function crashCard(cause: string) {
  const card = {
    version: 1,
    kind: 'error',
    id: 'kernel-crashed',
    title: 'Python has stopped',
    why: `This happens when memory or the call stack runs out where Python cannot recover. The browser said: ${cause}`,
    fix: 'Choose Kernel > Restart Kernel, and run the cells again with smaller sizes. The notebook and its files are kept.',
  };
  const text = [card.title, card.why, card.fix].join('\n');
  return { 'application/vnd.borch.explanation+json': card, 'text/plain': text };
}

class ClassroomKernel extends PyodideKernel {
  // Assigned by `initWorker`, which the base constructor calls before fields are initialised.
  declare private worker: Worker;

  private progress = new StartProgress();
  private stopUrls: string[] = [];
  private isRunning = false;
  /** Paths that changed outside this kernel since its last cell; before the first, all. */
  private unsent: Set<string> | undefined;
  private saving = Promise.resolve();
  private crash: PromiseDelegate<never>;

  constructor(
    options: IKernel.IOptions,
    private files: StudentFiles,
    app: JupyterFrontEnd,
    browsingContextId: string | undefined,
  ) {
    const crash = new PromiseDelegate<never>();
    super({
      ...options,
      browsingContextId,
      contentsManager: app.serviceManager.contents,
      disablePyPIFallback: false,
      loadPyodideOptions: { lockFileURL: '', packages: PRELOADED },
      logger: ({ payload }) => {
        if (payload.level === 'critical' && payload.type === 'text') {
          crash.reject(payload.data.split('Stack trace:')[0]);
        }
      },
      mountDrive: false,
      pipliteUrls: [],
      pyodideUrl: runtimeUrl('worker.js'),
      sendMessage: (message) => options.sendMessage(this.honouringStopOnError(message)),
    });
    this.crash = crash;
    crash.promise.catch(() => undefined);
    this.ready.then(
      () => this.progress.remove(),
      (cause) => this.progress.fail(String(cause)),
    );
    this.worker.onerror = (event) => this.progress.fail(event.message || 'Its code did not load.');
    this.worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
      if (data.borch === 'progress') {
        this.progress.show(data.step, data.fraction);
      } else if (data.borch === 'files') {
        this.saving = this.saving.then(() => this.save(data.changes));
      }
    };
    this.post({ borch: 'attach' });
    files.changed.connect((_, { path, author }) => author !== this && this.unsent?.add(path), this);
  }

  protected override initWorker(): Worker {
    return (this.worker = takeWorker());
  }

  override dispose(): void {
    this.progress.remove();
    this.stopUrls.forEach((url) => URL.revokeObjectURL(url));
    Signal.disconnectReceiver(this);
    super.dispose();
  }

  /** See StopWatcher in the worker. The message serves when Python is waiting, not busy. */
  interrupt(): void {
    const url = this.isRunning && this.stopUrls.shift();
    if (url) {
      URL.revokeObjectURL(url);
      this.post({ borch: 'stop', url });
    }
  }

  override async executeRequest(
    content: KernelMessage.IExecuteRequestMsg['content'],
  ): Promise<Reply> {
    while (this.stopUrls.length < STOPS_PER_CELL) {
      this.stopUrls.push(URL.createObjectURL(new Blob()));
    }
    const changes = await this.takeUnsent();
    this.post({ borch: 'cell', folder: this.location, changes, stopUrls: this.stopUrls });
    this.isRunning = true;
    try {
      return await Promise.race([this.crash.promise, super.executeRequest(content)]);
    } catch (cause) {
      return this.reportCrash(String(cause).trim().replace(/\s+/g, ' '));
    } finally {
      this.isRunning = false;
      await this.saving; // so that once a cell is done, a reload loses none of its files
    }
  }

  /** JupyterLite drops the waiting cells after any error, even in a cell tagged raises-exception. */
  private honouringStopOnError(message: KernelMessage.IMessage): KernelMessage.IMessage {
    const request = this.parent?.content as { stop_on_error?: boolean } | undefined;
    const goesOn = message.header.msg_type === 'execute_reply' && request?.stop_on_error === false;
    return goesOn ? { ...message, metadata: { cause: 'interrupt' } } : message;
  }

  private post(message: ToWorker): void {
    this.worker.postMessage(message);
  }

  private async takeUnsent(): Promise<FileChange[]> {
    const unsent = this.unsent;
    this.unsent = new Set();
    const paths = unsent ? [...unsent].sort() : await this.files.paths();
    return Promise.all(paths.map((path) => this.files.read(path)));
  }

  private async save(changes: FileChange[]): Promise<void> {
    for (const change of changes) {
      await this.files.apply(change, this).catch((cause) => {
        const text = `${change.path} will not survive a reload. The browser could not store it: ${cause}\n`;
        this.stream({ name: 'stderr', text });
      });
    }
  }

  private reportCrash(cause: string): Reply {
    const error = { ename: 'SystemError', evalue: 'Python has stopped', traceback: [] };
    this.displayData({ data: crashCard(cause), metadata: {} });
    this.publishExecuteError(error);
    return { status: 'error', execution_count: this.executionCount, ...error };
  }
}

export async function registerKernel(app: JupyterFrontEnd): Promise<void> {
  const specs = await app.resolveRequiredService(IKernelSpecs);
  const client = await app.resolveRequiredService(IKernelClient);
  const serviceWorker = await app.resolveOptionalService(IServiceWorkerManager);
  const logo = runtimeUrl('logo.svg');
  specs.register({
    spec: {
      name: 'pytorch-lite',
      display_name: 'PyTorch (lite)',
      language: 'python',
      argv: [],
      resources: { 'logo-svg': logo, 'logo-32x32': logo, 'logo-64x64': logo },
    },
    create: (options) =>
      Promise.resolve(
        new ClassroomKernel(options, StudentFiles.of(app), app, serviceWorker?.browsingContextId),
      ),
  });

  // JupyterLite's interrupt only drops the cells that are waiting.
  const dropWaitingCells = client.interrupt.bind(client);
  client.interrupt = async (id) => {
    await dropWaitingCells(id);
    const kernel: unknown = await client.getModel(id);
    if (kernel instanceof ClassroomKernel) {
      kernel.interrupt();
    }
  };
}
