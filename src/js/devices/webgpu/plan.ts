// Reads the dispatches that src/backend/webgpu/plan_writer.cpp has written.

/** In the order of `PlanWriter::Access`. */
const ACCESSES = ['read', 'write', 'atomic'] as const;

export interface BoundTensor {
  /** Its name in the shader. */
  name: string;
  /** Its place among the program's buffers. */
  storage: number;
  access: (typeof ACCESSES)[number];
  /** The bytes that each element is stored in. */
  size: number;
  isFloat: boolean;
  isSigned: boolean;
  isAligned: boolean;
}

export interface Dispatch {
  /** The position of the plan's node that it belongs to. */
  node: number;
  /** A file of the shaders folder, without its ending. */
  shader: string;
  invocations: number;
  /** Of one invocation, in multiply-adds. */
  cost: number;
  /** These are compiled into the shader. One that is missing is 0. */
  constants: Record<string, number>;
  parameters: Record<string, number>;
  tensors: BoundTensor[];
  statements: string;
}

type Line = [number, number, number, number[], number[], string, string, string, string];

const NUMBERS_FOR_A_TENSOR = 6;

const words = (text: string): string[] => text.split(' ').filter(Boolean);

function readDispatch(line: string): Dispatch {
  const [node, invocations, cost, settings, numbers, shader, names, tensorNames, statements] = JSON.parse(line) as Line;
  const dispatch: Dispatch = {
    node,
    shader,
    invocations,
    cost,
    constants: {},
    parameters: {},
    tensors: [],
    statements,
  };
  words(names).forEach((name, at) => {
    if (name !== name.toUpperCase()) dispatch.parameters[name] = settings[at];
    else if (settings[at] !== 0) dispatch.constants[name] = settings[at];
  });
  dispatch.tensors = words(tensorNames).map((name, at) => {
    const [storage, access, size, ...flags] = numbers.slice(NUMBERS_FOR_A_TENSOR * at, NUMBERS_FOR_A_TENSOR * (at + 1));
    const [isFloat, isSigned, isAligned] = flags.map(Boolean);
    return { name, storage, access: ACCESSES[access], size, isFloat, isSigned, isAligned: isAligned && isFloat };
  });
  return dispatch;
}

export const readPlan = (text: string): Dispatch[] => text.split('\n').filter(Boolean).map(readDispatch);
