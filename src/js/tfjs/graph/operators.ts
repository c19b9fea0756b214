// The table of TensorFlow's operators, and the search for those of a graph that are not in it.
import { describe, plainObject, string } from '../../checks/check.js';
import { invalid } from '../../translation/faults.js';
import type { ImportedGraph } from '../../translation/graph.js';
import type { Obstacle } from '../../types.js';
import { ARITHMETIC } from './arithmetic.js';
import { BOXES } from './boxes.js';
import { type Body, type NodeDef, requireNode } from './definition.js';
import { unknownFusedOperators } from './fused.js';
import { IMAGES } from './images.js';
import { LISTS } from './lists.js';
import { Node } from './node.js';
import { SHAPES } from './shapes.js';

export const OPERATORS = new Map(Object.entries({ ...ARITHMETIC, ...BOXES, ...IMAGES, ...LISTS, ...SHAPES }));

/** The operators that call functions, with the attributes that name those. */
export const CALLERS = new Map([
  ['While', ['cond', 'body']],
  ['StatelessWhile', ['cond', 'body']],
  ['If', ['then_branch', 'else_branch']],
  ['StatelessIf', ['then_branch', 'else_branch']],
  ['PartitionedCall', ['f']],
  ['StatefulPartitionedCall', ['f']],
]);

/** The walk through the graph deals with these itself. */
export const STRUCTURAL = ['Const', 'Placeholder', 'Switch', 'Merge', 'Enter', 'Exit', 'NextIteration'];

export function calledBy({ op, attributes }: NodeDef, functions: Map<string, Body>): Body[] {
  return (CALLERS.get(op) ?? []).map((key) => {
    const name = string(plainObject(attributes[key]?.func, key).name, key);
    if (!functions.has(name)) throw invalid(`The function ${describe(name)} is used but not defined.`);
    return functions.get(name)!;
  });
}

/** The control inputs that may put a node into a branch. Others only order the work, or lead to assertions. */
export function guardsOf({ controls }: NodeDef, { nodes }: Body): NodeDef[] {
  return controls.flatMap((name) => {
    const guard = nodes.get(name);
    const op = guard?.op === 'Identity' ? nodes.get(guard.inputs[0]?.node)?.op : guard?.op;
    return op === 'Switch' || guard?.op === 'NoOp' ? [guard!] : [];
  });
}

/** One obstacle for each unknown operator that the results need, at the first of its nodes in the file. */
export function findObstacles(graph: ImportedGraph, main: Body, functions: Map<string, Body>): Obstacle[] {
  const users = new Map<string, string[]>();
  const bodies = new Set([main]);
  for (const body of bodies) {
    const parameters = new Set(body.parameters);
    const needed = new Set(body.results.map(({ node }) => node));
    for (const name of needed) {
      if (parameters.has(name)) continue;
      const node = requireNode(body, name);
      for (const input of node.inputs) needed.add(input.node);
      for (const guard of guardsOf(node, body)) needed.add(guard.name);
    }
    for (const node of body.nodes.values()) {
      if (!needed.has(node.name) || parameters.has(node.name)) continue;
      for (const called of calledBy(node, functions)) bodies.add(called);
      const isKnown = OPERATORS.has(node.op) || CALLERS.has(node.op) || STRUCTURAL.includes(node.op);
      for (const op of isKnown
        ? unknownFusedOperators(new Node(graph, node, [])).map((name) => `${node.op} with ${name}`)
        : [node.op]) {
        if (!users.has(op)) users.set(op, []);
        users.get(op)!.push(node.name);
      }
    }
  }
  return Array.from(users, ([operator, [node, ...others]]) => ({
    node,
    operator,
    reason: `this operator${others.length > 0 ? `, here and in ${others.length} more` : ''}`,
  }));
}
