// A GPU, through WebGL2. The engine makes the context, which all models share; see src/backend/webgl.
import type { Engine } from '../engine/engine.js';
import { isNode } from '../platform.js';
import type { DeviceClass, WebglCapabilities } from '../types.js';
import type { Device, DeviceContext, GpuUsage } from './device.js';

type Limits = NonNullable<WebglCapabilities['limits']>;
type GpuFacts = Pick<WebglCapabilities, 'version' | 'vendor' | 'renderer' | 'deviceClass' | 'numberTypes'>;

interface WebglBindings {
  /** See DeviceHandle in src/backend/webgl/webgl_backend.h. */
  WebglDevice: new (lowPower: boolean) => { isCurrent(): boolean; abandon(): void; limits(): Limits; delete(): void };
  webglRenderer(): string;
  webglUsage(): Pick<GpuUsage, 'textures' | 'textureBytes'>;
}

const bindingsOf = ({ module }: Engine): WebglBindings => module as unknown as WebglBindings;

const noNumberTypes = (): GpuFacts['numberTypes'] => ({ float32: false, float16: false });

const noFacts = (): GpuFacts => ({
  version: 0,
  vendor: null,
  renderer: null,
  deviceClass: 'unknown',
  numberTypes: noNumberTypes(),
});

// The first that matches decides. Safari calls every GPU "Apple GPU", which could be a phone's or a Mac's.
const CLASSES: [RegExp, DeviceClass][] = [
  [/swiftshader|llvmpipe|softpipe|lavapipe|software|basic render/i, 'software'],
  [/adreno.*\bX\d/i, 'integrated'],
  [/adreno|mali|immortalis|powervr|xclipse|tegra|videocore|\bV3D\b|apple A\d/i, 'mobile'],
  [
    /nvidia|geforce|quadro|radeon\S* (RX|Pro|R9)\b(?! Vega \d{1,2} Graphics)|firepro|\barc\S* (Pro )?[AB]\d/i,
    'discrete',
  ],
  [/intel|apple M\d|radeon.*(graphics|\b\d{3}M\b)/i, 'integrated'],
];

export const classifyRenderer = (renderer: string): DeviceClass =>
  CLASSES.find(([pattern]) => pattern.test(renderer))?.[1] ?? 'unknown';

const VERTEX_SHADER = `#version 300 es
void main() { gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 1.0; }`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
uniform vec4 value;
out vec4 result;
void main() { result = value; }`;

function newContext(type: 'webgl2' | 'webgl'): WebGLRenderingContext | null {
  const offscreen = typeof OffscreenCanvas === 'undefined' ? null : new OffscreenCanvas(1, 1).getContext(type);
  const context = offscreen ?? globalThis.document?.createElement('canvas').getContext(type);
  return (context as WebGLRenderingContext | undefined) ?? null;
}

/** Whether `values` come back unchanged from a texture of that format. */
function survives(gl: WebGL2RenderingContext, program: WebGLProgram, format: GLenum, values: number[]): boolean {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, format, 1, 1);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) return false;
  gl.uniform4fv(gl.getUniformLocation(program, 'value'), values);
  gl.drawArrays(gl.POINTS, 0, 1);
  const read = new Float32Array(4);
  gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.FLOAT, read);
  return values.every((value, lane) => value === read[lane]);
}

function workingNumberTypes(gl: WebGL2RenderingContext): GpuFacts['numberTypes'] {
  gl.getExtension('EXT_color_buffer_float');
  gl.getExtension('EXT_color_buffer_half_float');
  const program = gl.createProgram();
  for (const [stage, source] of [
    [gl.VERTEX_SHADER, VERTEX_SHADER],
    [gl.FRAGMENT_SHADER, FRAGMENT_SHADER],
  ] as const) {
    const shader = gl.createShader(stage);
    if (!shader) return noNumberTypes();
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.viewport(0, 0, 1, 1);
  return {
    // Half floats hold none of these, and bytes none of the others.
    float32: survives(gl, program, gl.RGBA32F, [2049, 70000, -(2 ** -30), 1 + 2 ** -23]),
    float16: survives(gl, program, gl.RGBA16F, [2047, 65504, -(2 ** -14), 1 + 2 ** -10]),
  };
}

/** Asks in a context of its own, so that it also works where the back end refuses to start. */
function gpuFacts(): GpuFacts {
  const modern = newContext('webgl2');
  const gl = modern ?? newContext('webgl');
  if (!gl) return noFacts();
  const names = gl.getExtension('WEBGL_debug_renderer_info');
  const renderer = gl.getParameter(names?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER) as string | null;
  const facts = {
    version: modern ? 2 : 1,
    vendor: gl.getParameter(names?.UNMASKED_VENDOR_WEBGL ?? gl.VENDOR) as string | null,
    renderer,
    deviceClass: classifyRenderer(renderer ?? ''),
    numberTypes: modern ? workingNumberTypes(modern as WebGL2RenderingContext) : noNumberTypes(),
  };
  // This frees its place among the browser's few contexts at once.
  gl.getExtension('WEBGL_lose_context')?.loseContext();
  return facts;
}

export const device: Device<DeviceContext & { limits: Limits }> = {
  title: 'WebGL',
  isRuledOut: () => isNode,
  // These go by indices that are computed at run time.
  missingOperators: ['Gather', 'GatherElements', 'GatherND', 'Scatter', 'ScatterElements', 'ScatterND', 'TopK'],
  kernelHint: 'WebGL packs four channels to a texel, and does best with many channels in multiples of four.',
  open(engine, { lowPower }) {
    const bindings = bindingsOf(engine);
    const hold = new bindings.WebglDevice(lowPower);
    const fingerprint = bindings.webglRenderer();
    return {
      fingerprint,
      isSoftware: classifyRenderer(fingerprint) === 'software',
      limits: hold.limits(),
      isLost: () => !hold.isCurrent(),
      close(wasLost) {
        if (wasLost) hold.abandon();
        hold.delete();
      },
    };
  },
  capabilities: (common, engine, context) => ({
    webgl: { ...common, ...(engine ? gpuFacts() : noFacts()), limits: context?.limits ?? null },
  }),
  usage: (engine) => bindingsOf(engine).webglUsage(),
};
