// Puts a dispatch's shader together: the declarations of its parameters and tensors, and its file.
import sources from 'wgsl-sources';
import type { BoundTensor, Dispatch } from './plan.js';
import { expand } from './preprocessor.js';

/** A buffer that a dispatch binds. The first of its `tensors` says how. */
export interface Binding {
  storage: number;
  isWritten: boolean;
  tensors: BoundTensor[];
}

/** Each tensor has its own, except that a variable which is updated in place is read through its result's. */
export function bindingsOf({ tensors }: Dispatch): Binding[] {
  const bindings = tensors
    .filter(({ access }) => access !== 'read')
    .map((tensor): Binding => ({ storage: tensor.storage, isWritten: true, tensors: [tensor] }));
  for (const tensor of tensors.filter(({ access }) => access === 'read')) {
    const written = bindings.find(({ storage, isWritten }) => isWritten && storage === tensor.storage);
    if (written) written.tensors.push(tensor);
    else bindings.push({ storage: tensor.storage, isWritten: false, tensors: [tensor] });
  }
  return bindings;
}

/** Equal for the dispatches that have one text, and cheaper to make than that. */
export function shaderKey({ shader, constants, parameters, statements }: Dispatch, bindings: Binding[]): string {
  const forms = bindings.map(({ tensors }) => tensors.map((tensor) => Object.values({ ...tensor, storage: 0 })));
  return JSON.stringify([shader, constants, Object.keys(parameters), forms, statements]);
}

const holdsHalves = ({ isFloat, size }: BoundTensor): boolean => isFloat && size === 2;

function elementOf({ isFloat, size, isAligned }: BoundTensor, hasHalves: boolean): string {
  if (!isFloat || size === 1) return 'u32';
  if (size === 4) return isAligned ? 'vec4f' : 'f32';
  if (hasHalves) return isAligned ? 'vec4h' : 'f16';
  return isAligned ? 'vec2u' : 'u32';
}

function bindingText({ isWritten, tensors }: Binding, index: number, hasHalves: boolean): string {
  const [first] = tensors;
  // The parameters have binding 0.
  const place = `@group(0) @binding(${index + 1}) var<storage, ${isWritten ? 'read_write' : 'read'}>`;
  if (first.access === 'atomic') return `${place} ${first.name}: array<atomic<u32>>;\n`;
  const buffer = `${first.name}_buffer`;
  const element = elementOf(first, hasHalves);
  const accessors = tensors.map((tensor) =>
    expand(sources, 'include/tensor', {
      NAME: tensor.name,
      BUFFER: buffer,
      SIZE: tensor.size,
      SIGNED: tensor.isSigned,
      WRITTEN: tensor.access === 'write',
      ALIGNED: tensor.isAligned,
      INTEGERS: !tensor.isFloat,
      LONG: tensor.size === 8,
      BYTES: tensor.size === 1,
      HALVES: holdsHalves(tensor),
      PACKED_HALVES: holdsHalves(tensor) && !hasHalves,
    }),
  );
  return `${place} ${buffer}: array<${element}>;\n${accessors.join('')}`;
}

/** `hasHalves` tells whether the device has `shader-f16`. Without it, two halves are packed into a word. */
export function shaderText(dispatch: Dispatch, bindings: Binding[], hasHalves: boolean): string {
  const values = {
    ...dispatch.constants,
    NATIVE_HALVES: hasHalves && dispatch.tensors.some(holdsHalves),
    PARAMETERS: Object.keys(dispatch.parameters)
      .map((name) => `${name}: i32,`)
      .join(' '),
    TENSORS: bindings.map((binding, index) => bindingText(binding, index, hasHalves)).join(''),
    STATEMENTS: dispatch.statements,
  };
  return expand(sources, 'include/main', values) + expand(sources, dispatch.shader, values);
}
