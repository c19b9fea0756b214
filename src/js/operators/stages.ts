// Runs a model whose shapes or path depend on its data. A stage computes all that can be lowered, and ends at the nodes that
// are blocked. Those are settled here, with their inputs at hand, and the next stage is compiled for the sizes that came out.
import { ElementType, type Feed, type InferenceRequest, type InputArray, type LibraryNode } from '../engine/module.js';
import type { RunStage, StageResult } from '../engine/operator-library.js';
import type { Tensor } from '../types.js';
import { Attributes } from './attributes.js';
import { branchOf, counterShape, emptyScan, isTrue, loopBody, tripCount } from './families/control-flow.js';
import { arrayLike, copyInto, type HostTensor, int64Tensor, typeOfArray } from './host-tensor.js';
import { Refusal, requireFit, requireSupported, requireValid, requireWithin } from './refusals.js';
import { sameShape } from './shapes.js';
import { OPERATORS } from './table.js';

/** A known tensor up to this size, such as a shape, stays known. A larger one is fed, to keep a stage's key short. */
const LARGEST_KNOWN = 256;
/** For all that one Loop collects. Each iteration's part also counts with what JavaScript takes to keep it. */
const MOST_SCANNED_BYTES = 2 ** 29;
const BYTES_OF_A_PART = 256;

/** A known tensor is compiled into the next stage. */
type Held = HostTensor & { isKnown?: boolean };
type Tensors = Map<string, Held>;

function stack(parts: HostTensor[]): HostTensor {
  const [{ type, shape, data: first }] = parts;
  const data = arrayLike(first, parts.length * first.length);
  parts.forEach((part, index) => {
    requireFit(sameShape(part.shape, shape), 'A scanned output must keep its shape', shape, part.shape);
    copyInto(data, index * first.length, part.data);
  });
  return { type, shape: [parts.length, ...shape], data };
}

class StagedRun {
  readonly #runStage: RunStage;
  readonly #live?: boolean;

  constructor(runStage: RunStage, live?: boolean) {
    this.#runStage = runStage;
    this.#live = live;
  }

  /** Goes on from `result` until `request`, whose feeds do not count, has what it wants. */
  async finish(request: InferenceRequest, result: StageResult): Promise<StageResult> {
    // The tensors that were compiled in for a blocked node, which must then be blocked no more.
    let supplied = new Set<string>();
    while (result.blocked.length > 0) {
      const { blocked, carried, tensors: values } = result;
      const tensors: Tensors = new Map(
        carried.map(({ name, type, isKnown }, index) => {
          const { data, shape } = values[index];
          return [name, { type, shape, data: data as InputArray, isKnown: isKnown && data.length <= LARGEST_KNOWN }];
        }),
      );
      const before = supplied;
      supplied = new Set();
      for (const node of blocked) {
        try {
          if (await this.#settle(node, tensors, request.stage?.path ?? [])) continue;
          requireSupported(
            !before.has(node.name),
            'What it computes depends on the data in a way that is not supported',
          );
          supplied.add(node.name);
          node.inputs.forEach((name, index) => {
            if (name && /[kh]/.test(node.uses[index] ?? '')) tensors.get(name)!.isKnown = true;
          });
        } catch (thrown) {
          if (!(thrown instanceof Refusal)) throw thrown;
          throw new Refusal(thrown.code, `Node "${node.name}" (${node.operator}): ${thrown.message}`);
        }
      }
      result = await this.#run(request, tensors);
    }
    return result;
  }

  #run(request: InferenceRequest, tensors: Tensors): Promise<StageResult> {
    const feeds = Array.from(tensors, ([tensor, { type, shape, data, isKnown }]): Feed =>
      isKnown ? { tensor, type, shape, known: data } : { tensor, type, shape, dataType: typeOfArray(data) },
    );
    const fed = [...tensors.values()].filter(({ isKnown }) => !isKnown).map(({ data }) => data);
    return this.#runStage({ stage: { path: [], inherited: [] }, ...request, feeds }, fed);
  }

  /** Adds the node's outputs to `tensors`. Returns false for a node that the next stage must lower. */
  async #settle(node: LibraryNode, tensors: Tensors, path: string[]): Promise<boolean> {
    const attributes = new Attributes(node);
    const inputs = node.inputs.map((name) => tensors.get(name));
    const call = (attribute: string, given: HostTensor[]): Promise<HostTensor[]> =>
      this.#call([...path, node.name, attribute], attributes, tensors, given);
    let outputs;
    if (node.operator === 'If') outputs = await call(branchOf(inputs[0]!), []);
    else if (node.operator === 'Loop') outputs = await this.#loop(attributes, inputs, call);
    else outputs = OPERATORS[node.operator]?.compute?.(inputs, attributes);
    if (!outputs) return false;
    node.outputs.forEach((name, index) => {
      requireValid(!name || index < outputs.length, `Nothing gives its output "${name}"`);
      if (name) tensors.set(name, outputs[index]);
    });
    return true;
  }

  async #call(path: string[], attributes: Attributes, outer: Tensors, given: HostTensor[]): Promise<HostTensor[]> {
    const { inputs, outputs, captures } = attributes.subgraph(path.at(-1)!);
    requireValid(inputs.length === given.length, `The ${path.at(-1)} must have ${given.length} inputs`);
    const tensors: Tensors = new Map(
      captures.filter((name) => outer.has(name)).map((name) => [name, outer.get(name)!]),
    );
    inputs.forEach(({ name }, index) => tensors.set(name, { ...given[index], isKnown: false }));
    const request: InferenceRequest = {
      feeds: [],
      wanted: outputs.map(({ name }) => ({ tensor: name })),
      live: this.#live,
      stage: { path, inherited: captures.filter((name) => !outer.has(name)) },
    };
    const { tensors: values, carried } = await this.finish(request, await this.#run(request, tensors));
    return values.map(({ data, shape }, index) => ({ type: carried[index].type, shape, data: data as InputArray }));
  }

  async #loop(
    attributes: Attributes,
    [limit, condition, ...initial]: (HostTensor | undefined)[],
    call: (attribute: string, given: HostTensor[]) => Promise<HostTensor[]>,
  ): Promise<HostTensor[]> {
    const body = loopBody(attributes, initial.length);
    const trips = tripCount(limit);
    const scanned = body.outputs.slice(1 + initial.length);
    const scans = scanned.map((): HostTensor[] => []);
    let carried = initial as HostTensor[];
    let goesOn = condition ?? { type: ElementType.bool, shape: counterShape(body, 1), data: Uint8Array.of(1) };
    let bytes = 0;
    for (let iteration = 0; iteration < trips && isTrue(goesOn); iteration++) {
      const outputs = await call('body', [int64Tensor([iteration], counterShape(body, 0)), goesOn, ...carried]);
      goesOn = outputs[0];
      carried = outputs.slice(1, 1 + initial.length);
      outputs.slice(1 + initial.length).forEach((part, index) => {
        requireWithin(
          (bytes += part.data.byteLength + BYTES_OF_A_PART),
          MOST_SCANNED_BYTES,
          'or more bytes for its outputs',
        );
        scans[index].push(part);
      });
    }
    return [...carried, ...scans.map((parts, index) => (parts.length > 0 ? stack(parts) : emptyScan(scanned[index])))];
  }
}

export async function finishRun(request: InferenceRequest, first: StageResult, runStage: RunStage): Promise<Tensor[]> {
  return (await new StagedRun(runStage, request.live).finish(request, first)).tensors;
}
