// Starts WebKitGTK's MiniBrowser, and gives it as much of Playwright's interface as the numeric tests use. Its driver
// speaks only classic WebDriver, which carries JSON and has no events.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ToolError, which } from '../setup/commands.js';

const HOST = '127.0.0.1';

async function freePort() {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Not with `fetch`, which gives up on an answer after five minutes. */
async function send(port, method, path, body = {}) {
  const [response] = await once(request({ host: HOST, port, method, path }).end(JSON.stringify(body)), 'response');
  const { value } = await json(response);
  if (response.statusCode !== 200) throw new Error(`WebKitWebDriver: ${value.error}: ${value.message}`);
  return value;
}

async function startSession(driver, port) {
  const alwaysMatch = { timeouts: { script: 1_800_000 } };
  for (;;) {
    try {
      return await send(port, 'POST', '/session', { capabilities: { alwaysMatch } });
    } catch (error) {
      if (error.code !== 'ECONNREFUSED' || driver.exitCode !== null) throw error;
      await sleep(100);
    }
  }
}

/** Runs in the page. The outcome crosses as text, so that a number that is not finite survives. */
async function settle(script, argument, done) {
  if (!globalThis.uncaught) {
    globalThis.uncaught = [];
    addEventListener('error', ({ message }) => globalThis.uncaught.push(message));
    addEventListener('unhandledrejection', ({ reason }) => globalThis.uncaught.push(String(reason)));
  }
  const outcome = {};
  try {
    outcome.result = await script(JSON.parse(argument)[0]);
  } catch (error) {
    outcome.failure = `${error}\n${error?.stack}`;
  }
  const mark = (_, value) => (typeof value === 'number' && !Number.isFinite(value) ? { $number: `${value}` } : value);
  done(JSON.stringify({ ...outcome, uncaught: globalThis.uncaught.splice(0) }, mark));
}

/** All pages are the browser's one window. */
class Page extends EventEmitter {
  constructor(command, hidesWorker) {
    super();
    Object.assign(this, { command, hidesWorker });
  }

  async goto(url) {
    await this.command('POST', '/url', { url });
    if (this.hidesWorker) await this.evaluate(() => delete globalThis.Worker);
  }

  async evaluate(script, argument) {
    const text = await this.command('POST', '/execute/async', {
      script: `(${settle})(${script}, ...arguments)`,
      args: [JSON.stringify(argument === undefined ? [] : [argument])],
    });
    const { result, failure, uncaught } = JSON.parse(text, (_, value) => (value?.$number ? +value.$number : value));
    for (const message of uncaught) this.emit('pageerror', new Error(message));
    if (failure) throw new Error(failure);
    return result;
  }

  close() {
    return this.goto('about:blank');
  }
}

/**
 * It needs a display. WebKitGTK has no WebGL in workers, so unless `webgl` is 'none' a page's `Worker` is hidden. The
 * package then runs on the page's thread, where WebGL works.
 */
export async function launch({ webgl }) {
  const program = which('WebKitWebDriver');
  if (!program) throw new ToolError('WebKitWebDriver is not on PATH.');
  const port = await freePort();
  const driver = spawn(program, [`--host=${HOST}`, `--port=${port}`], { stdio: 'ignore' });
  const { sessionId } = await startSession(driver, port).catch((error) => {
    driver.kill();
    throw error;
  });
  const command = (method, path, body) => send(port, method, `/session/${sessionId}${path}`, body);
  return {
    newPage: async () => new Page(command, webgl !== 'none'),
    close: () => command('DELETE', '').finally(() => driver.kill()),
  };
}
