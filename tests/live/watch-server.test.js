// The server of `convlet train --watch`, as viewers find it. Every request goes to the run that this file starts.
import assert from 'node:assert/strict';
import { on, once } from 'node:events';
import { request } from 'node:http';
import { after, before, describe, test } from 'node:test';
import { WebSocket } from 'ws';
import { fromPacket, unpackFrame } from '../../build/js/live/remote/packet.js';
import { LABELS, SAMPLES, startWatchedRun } from './watched-run.js';

describe('convlet train --watch', { timeout: 120_000 }, () => {
  let run;
  let url;
  before(async () => {
    run = await startWatchedRun();
    assert.ok(run.address, run.outcome?.stderr);
    url = new URL(run.address);
  });
  after(() => run.stop?.());

  async function get(path, headers = {}, method = 'GET') {
    const [response] = await once(
      request({ host: url.hostname, port: url.port, path, headers, method }).end(),
      'response',
    );
    return { status: response.statusCode, headers: response.headers, text: (await response.toArray()).join('') };
  }

  async function open({ query = url.search, ...options } = {}) {
    const socket = new WebSocket(`ws://${url.host}/${query}`, { origin: url.origin, ...options });
    await once(socket, 'open');
    return socket;
  }

  async function join(metricsSeen = 0) {
    const socket = await open();
    const send = (message) => socket.send(JSON.stringify(message));
    const packets = on(socket, 'message');
    const metrics = [];
    send({ type: 'input', id: 1, input: { type: 'sample', index: 0 } });
    send({ type: 'hello', pacing: { maxFps: 30, maxBufferedFrames: 0 }, metricsSeen });
    async function until(holds) {
      for (;;) {
        const frame = fromPacket((await packets.next()).value[0]);
        metrics.push(...frame.metrics);
        send({ type: 'shown', frame: frame.id });
        if (holds(frame)) return unpackFrame(frame.payload);
      }
    }
    return { socket, send, metrics, until };
  }

  test('prints an address on loopback with a token, and serves the page there', async () => {
    assert.match(run.address, /^http:\/\/127\.0\.0\.1:\d+\/\?token=[\w-]{32}$/);
    const { status, headers, text } = await get(`/${url.search}`);
    assert.equal(status, 200);
    assert.match(text, /<title>Convlet/);
    assert.match(headers['content-security-policy'], /default-src 'none'/);
    assert.equal((await get(`/${url.search}`, { host: `localhost:${url.port}` })).status, 200);
  });

  test('refuses a wrong token, Host, Origin, path or method', async () => {
    const wrongToken = `?token=${'x'.repeat(32)}`;
    for (const query of ['', '?token=', wrongToken]) {
      assert.equal((await get(`/${query}`)).status, 403);
      await assert.rejects(open({ query }), /403/);
    }
    for (const host of ['other.test', `localhost.other.test:${url.port}`]) {
      assert.equal((await get(`/${url.search}`, { host })).status, 403);
      await assert.rejects(open({ origin: `http://${host}`, headers: { host } }), /403/);
    }
    for (const origin of ['http://other.test', 'http://127.0.0.1', 'null', undefined]) {
      await assert.rejects(open({ origin }), /403/);
    }
    assert.equal((await get(`/cli.js${url.search}`)).status, 404);
    assert.equal((await get(`/${url.search}`, {}, 'POST')).status, 405);
  });

  test('closes on a message that is too large or malformed', async () => {
    const cases = [
      ['x'.repeat(400_000), 1009],
      ['{', 1008],
      [Buffer.from('{}'), 1008],
      [JSON.stringify({ type: 'pacing', pacing: { maxFps: 60, maxBufferedFrames: 1e6 } }), 1008],
    ];
    for (const [message, code] of cases) {
      const socket = await open();
      socket.send(message);
      assert.equal((await once(socket, 'close'))[0], code);
    }
  });

  test('each viewer has a probe of its own, and is told why one is refused', async () => {
    const [first, second] = [await join(), await join()];
    first.send({ type: 'input', id: 2, input: { type: 'sample', index: 3 } });
    const { caption, pictures } = await first.until(({ input }) => input === 2);
    assert.deepEqual([caption.sample.label, caption.predictions.length], ['d', 10]);
    assert.equal(pictures[caption.sample.picture].data[4], (3 * 784 + 1) ** 2 % 251);
    assert.equal(pictures[caption.layers[0].maps].width, 16 * 29 - 1);
    assert.equal((await second.until(({ input }) => input === 1)).caption.sample.label, LABELS[0]);

    const pixels = (side, bytes) => ({ type: 'pixels', width: side, height: side, rgba: btoa('x'.repeat(bytes)) });
    const problemOf = async (id, input) => {
      first.send({ type: 'input', id, input });
      return (await first.until((frame) => frame.input === id)).caption.problem;
    };
    assert.match(await problemOf(3, { type: 'sample', index: SAMPLES }), /no sample 200/);
    assert.match(await problemOf(4, pixels(2, 3)), /4 bytes/);
    assert.equal(await problemOf(5, pixels(256, 4 * 256 * 256)), undefined);
    for (const { socket } of [first, second]) socket.terminate();
  });

  test('a viewer that drops out and returns misses no loss, while another has stalled', async () => {
    const stalled = await join();
    const first = await join();
    await first.until(() => first.metrics.length > 0);
    first.socket.terminate();
    const again = await join(first.metrics.length);
    await again.until(() => again.metrics.filter((metric) => metric.losses).length > 1);
    let step = 0;
    for (const { firstStep, losses } of [...first.metrics, ...again.metrics].filter((metric) => metric.losses)) {
      assert.equal(firstStep, step);
      step += losses.length;
    }
    for (const { socket } of [again, stalled]) socket.terminate();
  });

  test('a port that is taken is reported before any training', async () => {
    const { outcome } = await startWatchedRun(['--watch-port', url.port]);
    assert.equal(outcome.code, 1);
    assert.match(outcome.stderr, /Cannot listen on port \d+ \(EADDRINUSE\)/);
  });

  test('viewers get the last state, and the command ends although they stay', async () => {
    const viewer = await join();
    await viewer.until(() => true);
    const closed = once(viewer.socket, 'close');
    let steps;
    void viewer.until(({ payload }) => void (steps = payload?.caption.steps ?? steps));
    const { stdout } = await run.stop();
    assert.equal((await closed)[0], 1000);
    assert.equal(steps, JSON.parse(stdout).trained.steps);
  });
});
