// Checks one back end after another, and puts the report together.
import { callback, list, nonNegative, object, oneOf, signal } from '../checks/check.js';
import { modelFields } from '../checks/model.js';
import { CPU, DEVICE_NAMES } from '../devices/table.js';
import { isNode } from '../platform.js';
import type { CheckOptions, CheckProgress, CheckReport } from '../types.js';
import { BackendCheck, STEPS_OF_A_CHECK } from './backend-check.js';
import { CASES } from './networks.js';
import { reportText } from './report-text.js';

const checkOptions = object(
  {},
  {
    backends: list(oneOf(...DEVICE_NAMES), 1),
    seconds: nonNegative,
    threads: modelFields.threads,
    onProgress: callback<(progress: CheckProgress) => void>(),
    signal,
  },
);

async function checkAll(options: CheckOptions): Promise<CheckReport> {
  const names = DEVICE_NAMES.filter((name) => options.backends?.includes(name) ?? true);
  const backends = [];
  // This keeps the engine running from one back end to the next.
  const keeper = await CASES[0].open({ backend: CPU, threads: options.threads });
  try {
    for (const [index, name] of names.entries()) {
      let steps = 0;
      const check = new BackendCheck(name, options, (message) => {
        options.signal?.throwIfAborted();
        options.onProgress?.({ message, share: (index + steps++ / STEPS_OF_A_CHECK) / names.length });
      });
      options.signal?.throwIfAborted();
      backends.push(await check.run());
    }
    // The model's status is brought up to date by any call, and its threads have started by now.
    await keeper.memory();
    const report = {
      version: PACKAGE_VERSION,
      platform: isNode ? `Node ${process.versions.node}, ${process.platform} ${process.arch}` : navigator.userAgent,
      threads: keeper.threads,
      backends,
      isWrong: backends.some(({ state }) => state === 'wrong' || state === 'failed'),
    };
    return { ...report, text: reportText(report) };
  } finally {
    await keeper.dispose();
  }
}

/** An abort rejects at once, even while a GPU is not answering. The models are freed when the job under way ends. */
export function runCheckup(given: unknown): Promise<CheckReport> {
  const options = checkOptions(given, 'checkBackends');
  const { signal } = options;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal!.reason as Error);
    signal?.addEventListener('abort', abort);
    void checkAll(options)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', abort));
  });
}
