// Native PyTorch, in a process of its own that pytorch_steps.py runs. One line of JSON goes each way for each request.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { ensurePython } from '../../setup/python.js';

const base64 = (array) => Buffer.from(array.buffer).toString('base64');

export async function start(workload, { threads }) {
  const script = fileURLToPath(new URL('pytorch_steps.py', import.meta.url));
  const python = spawn(await ensurePython(), [script, JSON.stringify({ ...workload, threads })], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  // If Python ends, `ask` says so.
  python.stdin.on('error', () => {});
  const answers = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  async function ask(request) {
    python.stdin.write(`${JSON.stringify(request)}\n`);
    const { value, done } = await answers.next();
    if (done) throw new Error('Python has ended.');
    return JSON.parse(value);
  }
  async function load({ pixels, shape, labels }) {
    await ask({ pixels: base64(pixels), shape, labels: base64(labels) });
    return () => ask('train');
  }
  return Object.assign(load, { close: () => python.kill() });
}
