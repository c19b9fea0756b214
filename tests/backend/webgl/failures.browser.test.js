// Devices that lack something, refuse something or go away. Each test has a page of its own to break.
import assert from 'node:assert/strict';
import { after, afterEach, before, describe, it } from 'node:test';
import { openBrowser } from '../../support/browser.js';
import { loadEngine } from '../../support/engine.js';
import { runGraph, TestGraph } from '../../support/graph.js';
import { loadInPage } from './page.js';

describe('the WebGL back end on a failing device', () => {
  let session;
  before(async () => (session = await openBrowser()));
  after(() => session?.close());

  const pages = [];
  afterEach(() => pages.pop()?.close());
  async function newPage() {
    pages.push(await session.newPage());
    return loadInPage(pages.at(-1));
  }
  const runNetwork = (page) =>
    page.evaluate(async () => {
      const { engine, uNet, assertMatchesReference } = globalThis.webgl;
      await assertMatchesReference(engine, uNet(4, 4), { backend: 'webgl', runs: 1 });
    });

  it('says that Node has no WebGL2', async () => {
    const run = runGraph(await loadEngine(), new TestGraph(), { backend: 'webgl' });
    await assert.rejects(run, /BACKEND_UNAVAILABLE: .*Node has no WebGL2/);
  });

  const lacks = {
    'no WebGL2': () => {
      OffscreenCanvas.prototype.getContext = HTMLCanvasElement.prototype.getContext = () => null;
    },
    'cannot render to float32': () => {
      const { getExtension } = WebGL2RenderingContext.prototype;
      WebGL2RenderingContext.prototype.getExtension = function (name) {
        return name === 'EXT_color_buffer_float' ? null : getExtension.call(this, name);
      };
    },
    'do not compute in float32': () => {
      WebGL2RenderingContext.prototype.getShaderPrecisionFormat = () => ({ rangeMin: 15, rangeMax: 15, precision: 10 });
    },
    'refused the shader': () => {
      const { shaderSource } = WebGL2RenderingContext.prototype;
      WebGL2RenderingContext.prototype.shaderSource = function (shader, text) {
        shaderSource.call(this, shader, text.replace('find_target', 'misspelt'));
      };
    },
  };
  for (const [reason, breakDevice] of Object.entries(lacks)) {
    it(`gives the reason: ${reason}`, async () => {
      const page = await newPage();
      await page.evaluate(breakDevice);
      await assert.rejects(runNetwork(page), new RegExp(`BACKEND_UNAVAILABLE: .*${reason}`));
    });
  }

  it('draws on a DOM canvas where there is no OffscreenCanvas', async () => {
    const page = await newPage();
    await page.evaluate(() => delete globalThis.OffscreenCanvas);
    await runNetwork(page);
    const canvases = await page.evaluate(() => globalThis.webgl.contexts.map(({ canvas }) => canvas.tagName));
    assert.deepEqual(canvases, ['CANVAS']);
  });

  it('uses two targets where a third makes a framebuffer incomplete', async () => {
    const page = await newPage();
    await page.evaluate(() => {
      const gl = WebGL2RenderingContext.prototype;
      const { checkFramebufferStatus, drawBuffers } = gl;
      gl.checkFramebufferStatus = function (target) {
        const third = this.getFramebufferAttachmentParameter(
          target,
          this.COLOR_ATTACHMENT2,
          this.FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE,
        );
        return third === this.NONE ? checkFramebufferStatus.call(this, target) : this.FRAMEBUFFER_UNSUPPORTED;
      };
      globalThis.mostTargets = 0;
      gl.drawBuffers = function (targets) {
        globalThis.mostTargets = Math.max(globalThis.mostTargets, targets.length);
        drawBuffers.call(this, targets);
      };
    });
    await runNetwork(page);
    assert.equal(await page.evaluate(() => globalThis.mostTargets), 2);
  });

  it('reports a failed texture allocation, and runs once there is memory again', async () => {
    const page = await newPage();
    const message = await page.evaluate(() => {
      const { engine, uNet, withProbe, contexts, runGraph, assertClose, TOLERANCE } = globalThis.webgl;
      const graph = uNet(4, 4);
      return withProbe(engine, graph, { backend: 'webgl' }, async (run) => {
        const gl = contexts.at(-1);
        const { texStorage3D } = gl;
        let left = 2;
        gl.texStorage3D = (target, levels, format, width, ...rest) =>
          texStorage3D.call(gl, target, levels, format, left-- > 0 ? width : 1 << 30, ...rest);
        const message = await run().catch((error) => engine.getExceptionMessage(error)[1]);
        left = Infinity;
        const [[expected]] = await runGraph(engine, graph, { backend: 'reference' });
        assertClose((await run())[0].data, expected.data, TOLERANCE);
        return message;
      });
    });
    assert.match(message, /^OUT_OF_MEMORY: /);
  });

  for (const moment of ['compiling', 'idle', 'reading']) {
    it(`fails every call once the context is lost while ${moment}, and starts afresh`, async () => {
      const page = await newPage();
      const { messages, contextCount, textures } = await page.evaluate(async (moment) => {
        const { engine, uNet, contexts, assertMatchesReference, holdContext } = globalThis.webgl;
        const graph = uNet(4, 4);
        const probe = new engine.GraphProbe(graph.description, { backend: 'webgl' });
        while (moment !== 'compiling' && !probe.ready()) await new Promise((resolve) => setTimeout(resolve));
        if (moment === 'reading') probe.start(graph.inputs);
        contexts[0].getExtension('WEBGL_lose_context').loseContext();
        const failure = (call) => {
          try {
            return `returned ${call()}`;
          } catch (error) {
            return engine.getExceptionMessage(error)[1];
          }
        };
        const messages = moment === 'reading' ? [failure(() => probe.poll())] : [];
        const held = holdContext();
        messages.push(
          failure(() => probe.ready()),
          failure(() => probe.start(graph.inputs)),
        );
        probe.delete();
        await assertMatchesReference(engine, graph, { backend: 'webgl' });
        held.delete();
        return { messages, contextCount: contexts.length, textures: engine.webglUsage().textures };
      }, moment);
      for (const message of messages) assert.match(message, /^CONTEXT_LOST: /);
      assert.deepEqual({ contextCount, textures }, { contextCount: 2, textures: 0 });
    });
  }

  it('hands over nothing from a buffer that reads as zeros before the loss is reported', async () => {
    const page = await newPage();
    await page.evaluate(() => {
      WebGL2RenderingContext.prototype.getBufferSubData = (target, offset, view) => view.fill(0);
    });
    await assert.rejects(runNetwork(page), /CONTEXT_LOST: /);
  });

  it('fails, and does not hang, when the GPU process crashes', async () => {
    const page = await newPage();
    await page.evaluate(() => {
      const { engine, uNet, withProbe, assertClose } = globalThis.webgl;
      return new Promise((started) => {
        globalThis.outcome = withProbe(engine, uNet(16, 4), { backend: 'webgl' }, async (run) => {
          const [first] = await run();
          started();
          for (;;) assertClose((await run())[0].data, first.data, 0);
        }).catch((error) => error.message);
      });
    });
    await (await session.browser.newBrowserCDPSession()).send('Browser.crashGpuProcess');
    assert.match(await page.evaluate(() => globalThis.outcome), /^CONTEXT_LOST: /);
  });
});
