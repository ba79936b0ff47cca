/** Joins a flood of printed text into few messages, or the page would be too busy for Stop. */

const WINDOW_MS = 100;
const MESSAGES_PER_WINDOW = 20;

interface Printed {
  type: string;
  bundle: { name: string; text: string };
}

/** Takes over `postMessage`. Returns a function that sends the text that is held back. */
export function joinPrintedText(): () => void {
  const post = self.postMessage.bind(self) as (message: unknown, transfer?: unknown) => void;
  let held: Printed | undefined;
  let windowStart = 0;
  let sent = 0;

  const flush = () => {
    if (held) {
      post({ _kernelMessage: held });
      held = undefined;
    }
  };

  self.postMessage = (message: { _kernelMessage?: Printed }, transfer?: unknown) => {
    const printed = message._kernelMessage;
    if (performance.now() - windowStart > WINDOW_MS) {
      [windowStart, sent] = [performance.now(), 0];
    }
    if (printed?.type !== 'stream' || ++sent <= MESSAGES_PER_WINDOW) {
      flush();
      post(message, transfer);
    } else if (held?.bundle.name === printed.bundle.name) {
      held.bundle.text += printed.bundle.text;
    } else {
      flush();
      held = printed;
      setTimeout(flush);
    }
  };
  return flush;
}
