// The pipelines of one device, which all models share. Sizes are parameters, so few are needed.
import { COMPUTE_STAGE } from './flags.js';
import type { Dispatch } from './plan.js';
import { type Binding, shaderKey, shaderText } from './shader-text.js';

/** It has either `compiled` or `refusal` once the driver is done. */
export interface Pipeline {
  layout: GPUBindGroupLayout;
  compiled?: GPUComputePipeline;
  refusal?: string;
}

export class Pipelines {
  readonly #device: GPUDevice;
  readonly #byKey = new Map<string, Pipeline>();

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  get(dispatch: Dispatch, bindings: Binding[]): Pipeline {
    const key = shaderKey(dispatch, bindings);
    let pipeline = this.#byKey.get(key);
    if (!pipeline || pipeline.refusal) this.#byKey.set(key, (pipeline = this.#compile(dispatch, bindings)));
    return pipeline;
  }

  #compile(dispatch: Dispatch, bindings: Binding[]): Pipeline {
    const device = this.#device;
    const label = dispatch.shader;
    // An automatic layout would drop the bindings that a shader turns out not to use.
    const types = bindings.map(({ isWritten }): GPUBufferBindingType => (isWritten ? 'storage' : 'read-only-storage'));
    const layout = device.createBindGroupLayout({
      entries: ['uniform' as const, ...types].map((type, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer: { type },
      })),
    });
    const code = shaderText(dispatch, bindings, device.features.has('shader-f16'));
    const pipeline: Pipeline = { layout };
    device
      .createComputePipelineAsync({
        label,
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute: { module: device.createShaderModule({ label, code }), entryPoint: 'main' },
      })
      .then(
        (compiled) => (pipeline.compiled = compiled),
        (error: Error) => (pipeline.refusal = `WebGPU refused the shader "${label}": ${error.message}`),
      );
    return pipeline;
  }
}
