// The dispatches of one plan. All that they need is made once, so a run only records commands.
import { BufferUsage } from './flags.js';
import type { Pipeline } from './pipelines.js';
import { type Dispatch, readPlan } from './plan.js';
import { type Binding, bindingsOf } from './shader-text.js';
import { timePasses } from './timing.js';
import type { Workspace } from './workspace.js';

// As in shaders/include/main.wgsl.
const GROUP_SIZE = 64;
const INFINITY_BITS = 0x7f800000;

// Windows resets a GPU that is busy for 2 s, and times all that is submitted together. At a slow GPU's ten billion
// multiply-adds a second, a dispatch takes 0.2 s at most, and a submission 0.4 s.
const MOST_DISPATCH_COST = 2 ** 31;
const MOST_SUBMISSION_COST = 2 ** 32;

/** One call of `dispatchWorkgroups`: a whole dispatch of the plan, or a part of a long one. */
interface Slice {
  node: number;
  pipeline: Pipeline;
  bindings: Binding[];
  groups: number;
  cost: number;
  parameters: number[];
  parameterOffset: number;
  bindGroup?: GPUBindGroup;
}

export interface Timing {
  node: number;
  ms: number;
}

const roundUp = (count: number, unit: number): number => Math.ceil(count / unit) * unit;

function record(pass: GPUComputePassEncoder, { pipeline, bindGroup, groups }: Slice): void {
  pass.setPipeline(pipeline.compiled!);
  pass.setBindGroup(0, bindGroup);
  pass.dispatchWorkgroups(groups);
}

export class Program {
  readonly #workspace: Workspace;
  readonly #slices: Slice[] = [];
  #parameters?: GPUBuffer;
  #parameterBytes = 0;
  #isReady = false;
  readonly #timings: Timing[] = [];

  constructor(workspace: Workspace, plan: string) {
    this.#workspace = workspace;
    workspace.attempt(() => {
      for (const dispatch of readPlan(plan)) this.#add(dispatch);
      const words = new Int32Array(this.#parameterBytes / 4);
      for (const { parameters, parameterOffset } of this.#slices) words.set(parameters, parameterOffset / 4);
      this.#parameters = workspace.createBuffer(words.byteLength, BufferUsage.uniform | BufferUsage.copyTarget);
      workspace.write(this.#parameters, new Uint8Array(words.buffer));
    });
  }

  isReady(): boolean {
    if (this.#isReady) return true;
    const refusal = this.#slices.find(({ pipeline }) => pipeline.refusal)?.pipeline.refusal;
    if (refusal) this.#workspace.failWhenChecked(refusal);
    return (this.#isReady = this.#slices.every(({ pipeline }) => pipeline.compiled));
  }

  /** `buffers` has one for each storage of the plan. */
  bind(buffers: GPUBuffer[]): void {
    this.#workspace.attempt((device) => {
      for (const slice of this.#slices) {
        const size = roundUp(4 * slice.parameters.length, 16);
        const resources = [
          { buffer: this.#parameters!, offset: slice.parameterOffset, size },
          ...slice.bindings.map(({ storage }) => ({ buffer: buffers[storage] })),
        ];
        const entries = resources.map((resource, binding) => ({ binding, resource }));
        slice.bindGroup = device.createBindGroup({ layout: slice.pipeline.layout, entries });
      }
    });
  }

  /** The last commands go out together with the reads of the outputs. */
  run(): void {
    this.#workspace.record((device) => {
      let encoder = device.createCommandEncoder();
      let pass = encoder.beginComputePass();
      let cost = 0;
      for (const slice of this.#slices) {
        if (cost + slice.cost > MOST_SUBMISSION_COST) {
          pass.end();
          device.queue.submit([encoder.finish()]);
          encoder = device.createCommandEncoder();
          pass = encoder.beginComputePass();
          cost = 0;
        }
        record(pass, slice);
        cost += slice.cost;
      }
      pass.end();
      return encoder;
    });
  }

  /** Like `run`. By the time that its outputs arrive, `takeTimings` has one entry for each dispatch. */
  runTimed(): void {
    const slices = this.#slices;
    this.#workspace.record((device) => {
      const timed = timePasses(device, slices.length, (pass, at) => record(pass, slices[at]));
      this.#workspace.delayReads(
        timed.then((times) => times.forEach((ms, at) => this.#timings.push({ node: slices[at].node, ms }))),
      );
      return device.createCommandEncoder();
    });
  }

  takeTimings(): Timing[] {
    return this.#timings.splice(0);
  }

  destroy(): void {
    this.#workspace.destroyBuffer(this.#parameters);
  }

  #add(dispatch: Dispatch): void {
    const { device, pipelines } = this.#workspace.executor;
    const { maxComputeWorkgroupsPerDimension, minUniformBufferOffsetAlignment } = device.limits;
    const bindings = bindingsOf(dispatch);
    const pipeline = pipelines.get(dispatch, bindings);
    const { node, invocations } = dispatch;
    const groupCost = GROUP_SIZE * dispatch.cost;
    const allGroups = Math.ceil(invocations / GROUP_SIZE);
    const mostGroups = Math.max(Math.min(MOST_DISPATCH_COST / groupCost, maxComputeWorkgroupsPerDimension), 1);
    // Slices of one length leave no short last one, which would fill the device badly.
    const groupsInSlice = Math.ceil(allGroups / Math.ceil(allGroups / Math.floor(mostGroups)));
    for (let first = 0; first < allGroups; first += groupsInSlice) {
      const groups = Math.min(groupsInSlice, allGroups - first);
      const parameters = [first, invocations, INFINITY_BITS, ...Object.values(dispatch.parameters)];
      const parameterOffset = this.#parameterBytes;
      this.#slices.push({ node, pipeline, bindings, groups, cost: groups * groupCost, parameters, parameterOffset });
      this.#parameterBytes += roundUp(4 * parameters.length, minUniformBufferOffsetAlignment);
    }
  }
}
