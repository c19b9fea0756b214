// Translates the nodes that a graph's results need. Branches are decided and loops are unrolled on the way, which works
// wherever their conditions follow from constants and fixed sizes.
import { describe } from '../../checks/check.js';
import { ElementType } from '../../engine/module.js';
import { ConvletError } from '../../errors.js';
import { cast } from '../../translation/cast.js';
import { invalid, unsupported } from '../../translation/faults.js';
import type { ImportedGraph, Value } from '../../translation/graph.js';
import type { StoredTensor } from '../weights.js';
import { type Body, type NodeDef, type Reference, requireNode } from './definition.js';
import { Node, type Operand } from './node.js';
import { calledBy, CALLERS, guardsOf, OPERATORS } from './operators.js';

const MAX_VISITS = 400_000;
const MAX_DEPTH = 32;

/** One run of a body: the main graph, a call of a function, or one iteration of a loop within either. */
class Frame {
  /** Null for a node in a branch that is not taken. Of a Switch, one output is missing. */
  readonly results = new Map<string, (Operand | undefined)[] | null>();
  readonly open = new Set<string>();
  /** The iterations of each loop, by the name of its condition. */
  readonly loops = new Map<string, Frame[]>();
  readonly body: Body;
  readonly depth: number;
  readonly outer?: Frame;
  readonly previous?: Frame;

  constructor(body: Body, depth: number, outer?: Frame, previous?: Frame) {
    if (depth > MAX_DEPTH)
      throw new ConvletError('LIMIT_EXCEEDED', `Loops and functions nest more than ${MAX_DEPTH} deep.`);
    this.body = body;
    this.depth = depth;
    this.outer = outer;
    this.previous = previous;
  }
}

/** Work that yields each node whose results it needs, since a chain of nodes can be longer than the call stack allows. */
type Work<Result> = Generator<[name: string, frame: Frame], Result, void>;

type Results = (Operand | undefined)[] | null;

export class Walk {
  readonly #graph: ImportedGraph;
  readonly #functions: Map<string, Body>;
  readonly #weights: Map<string, StoredTensor>;
  readonly #constants = new Map<NodeDef, Value>();
  #visits = 0;

  constructor(graph: ImportedGraph, functions: Map<string, Body>, weights: Map<string, StoredTensor>) {
    this.#graph = graph;
    this.#functions = functions;
    this.#weights = weights;
  }

  run(body: Body, inputs: Value[]): Operand[] {
    const main = this.#call(body, inputs, 0);
    const stack: Work<unknown>[] = [main];
    for (;;) {
      const step = stack.at(-1)!.next();
      if (!step.done) stack.push(this.#visit(...step.value));
      else if (stack.pop() === main) return step.value as Operand[];
    }
  }

  #count(): void {
    if (++this.#visits <= MAX_VISITS) return;
    throw new ConvletError('LIMIT_EXCEEDED', `With its loops unrolled, the graph takes more than ${MAX_VISITS} steps.`);
  }

  *#resultsOf(name: string, frame: Frame): Work<Results> {
    this.#count();
    if (!frame.results.has(name)) yield [name, frame];
    return frame.results.get(name)!;
  }

  *#read({ node, index }: Reference, frame: Frame): Work<Operand | undefined> {
    const results = yield* this.#resultsOf(node, frame);
    if (results && !(Number.isInteger(index) && index >= -results.length && index < results.length)) {
      throw invalid(`The node ${describe(node)} has no output ${index} that Convlet computes.`);
    }
    return results?.at(index);
  }

  *#call(body: Body, operands: readonly Operand[], depth: number): Work<Operand[]> {
    if (operands.length !== body.parameters.length)
      throw invalid('A function is called with the wrong number of arguments.');
    this.#count();
    const frame = new Frame(body, depth);
    for (const [index, name] of body.parameters.entries()) frame.results.set(name, [operands[index]]);
    const results = [];
    for (const reference of body.results) {
      const result = yield* this.#read(reference, frame);
      if (!result) throw invalid(`The result ${describe(reference.node)} lies in a branch that is never taken.`);
      results.push(result);
    }
    return results;
  }

  *#visit(name: string, frame: Frame): Work<void> {
    if (frame.open.has(name)) throw invalid(`The node ${describe(name)} depends on itself.`);
    frame.open.add(name);
    frame.results.set(name, yield* this.#compute(requireNode(frame.body, name), frame));
  }

  *#compute(node: NodeDef, frame: Frame): Work<Results> {
    const { name, op, inputs } = node;
    if (op === 'Merge') return yield* this.#merge(node, frame);
    if (op === 'Exit') return yield* this.#exit(node, frame);
    const source = op === 'Enter' ? frame.outer : op === 'NextIteration' ? frame.previous : frame;
    if (!source) throw invalid(`The node ${describe(name)} (${op}) lies outside of any loop.`);

    for (const guard of guardsOf(node, frame.body)) if (!(yield* this.#resultsOf(guard.name, source))) return null;
    const operands: Operand[] = [];
    for (const reference of inputs) {
      const operand = yield* this.#read(reference, source);
      if (!operand) return null;
      operands.push(operand);
    }
    if (op === 'Enter' || op === 'NextIteration') return operands;
    if (op === 'Switch') return this.#decide(node, operands[1]) ? [undefined, operands[0]] : [operands[0], undefined];
    if (CALLERS.has(op)) return yield* this.#callFunctions(node, operands, frame.depth + 1);
    return this.#graph.within(name, op, () => {
      const context = new Node(this.#graph, node, operands);
      if (op === 'Const') return [this.#constant(node, context)];
      if (op === 'Placeholder') throw invalid("The outputs need it, but it is not among the signature's inputs.");
      const results = [OPERATORS.get(op)!(context)].flat();
      context.finish();
      return results;
    });
  }

  #constant(node: NodeDef, context: Node): Value {
    if (this.#constants.has(node)) return this.#constants.get(node)!;
    const stored = this.#weights.get(node.name);
    if (!stored) throw invalid('The weights lack its value.');
    if (stored.type === undefined) throw unsupported('strings and complex numbers');
    const value = this.#graph.constant(stored.type, stored.shape, stored.data, node.name);
    // The converter stores every kind of integer as int32.
    this.#constants.set(
      node,
      stored.type === ElementType.int32 ? cast(value, context.type('dtype', 'DT_INT32')) : value,
    );
    return this.#constants.get(node)!;
  }

  #decide({ name, op }: NodeDef, condition?: Operand): boolean {
    const [isTrue] = this.#graph.within(name, op, () => {
      if (!condition || 'elements' in condition) throw invalid('It has no condition.');
      if (condition.data?.length !== 1) throw unsupported('a condition that depends on the data or on a free size');
      return [Boolean(condition.data[0])];
    });
    return isTrue;
  }

  /** At a loop's head it takes the first value or the latest. After a branch, it takes the side that was taken. */
  *#merge({ inputs }: NodeDef, frame: Frame): Work<Results> {
    const repeated = inputs.find(({ node }) => frame.body.nodes.get(node)?.op === 'NextIteration');
    for (const [index, reference] of inputs.entries()) {
      if (repeated && (reference === repeated) !== Boolean(frame.previous)) continue;
      const operand = yield* this.#read(reference, frame);
      if (operand) return [operand, this.#graph.scalar(index, ElementType.int32)];
    }
    return null;
  }

  /** Runs the loop until its Switch sends the value here. */
  *#exit({ name, inputs }: NodeDef, frame: Frame): Work<Results> {
    const gate = frame.body.nodes.get(inputs[0]?.node);
    if (gate?.op !== 'Switch' || gate.inputs.length !== 2)
      throw invalid(`The node ${describe(name)} (Exit) follows no Switch.`);
    const iterations = frame.loops.get(gate.inputs[1].node) ?? [];
    frame.loops.set(gate.inputs[1].node, iterations);
    for (let number = 0; ; number++) {
      iterations[number] ??= new Frame(frame.body, frame.depth + 1, frame, iterations[number - 1]);
      const sides = yield* this.#resultsOf(gate.name, iterations[number]);
      if (!sides || sides[0]) return sides && [sides[0]];
    }
  }

  *#callFunctions(node: NodeDef, operands: Operand[], depth: number): Work<Results> {
    const [first, second] = calledBy(node, this.#functions);
    if (node.op.endsWith('Call')) return yield* this.#call(first, operands, depth);
    if (node.op.endsWith('If'))
      return yield* this.#call(this.#decide(node, operands[0]) ? first : second, operands.slice(1), depth);
    while (this.#decide(node, (yield* this.#call(first, operands, depth))[0]))
      operands = yield* this.#call(second, operands, depth);
    return operands;
  }
}
