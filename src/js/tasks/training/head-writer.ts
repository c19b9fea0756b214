// Writes the layers of a recipe's head, under names that the backbone does not use.
import type { Core } from '../../model/core.js';
import type { FloatTensor, Layer } from '../../types.js';
import type { FeatureMap } from '../backbones/cuts.js';

/** A layer's output, or a tensor of the backbone, that is an image. */
export interface HeadMap {
  name: string;
  height: number;
  width: number;
}

type Unconnected<L> = L extends Layer ? Omit<L, 'inputs' | 'name'> : never;

/** Before this opset, ONNX cannot centre the pixels of a bilinear resize. */
const FIRST_OPSET_WITH_CENTRES = 11;

export class HeadWriter {
  /** As `withHead` takes them. */
  readonly at: Record<string, string> = {};
  readonly layers: Layer[] = [];
  readonly #backbone: Core;
  #prefix = 'head';
  #backboneWeights?: Promise<Float32Array[]>;

  constructor(backbone: Core) {
    this.#backbone = backbone;
    const names = backbone.facts.nodes.flatMap(({ name, inputs, outputs }) => [name, ...inputs, ...outputs]);
    for (let number = 2; names.some((name) => name.startsWith(`${this.#prefix}-`)); number++) {
      this.#prefix = `head${number}`;
    }
  }

  /** Gives the name under which layers can read a tensor of the backbone. */
  read(tensor: string): string {
    const names = Object.keys(this.at);
    const name = names.find((known) => this.at[known] === tensor) ?? `features${names.length}`;
    this.at[name] = tensor;
    return name;
  }

  /** Gives the layer's name. */
  add(layer: Unconnected<Layer>, ...inputs: string[]): string {
    const name = `${this.#prefix}-${this.layers.length}-${layer.type}`;
    this.layers.push({ ...layer, name, inputs });
    return name;
  }

  /** For a layer that keeps the height and width. */
  apply(map: HeadMap, ...layers: Unconnected<Layer>[]): HeadMap {
    return { ...map, name: layers.reduce((input, layer) => this.add(layer, input), map.name) };
  }

  /** A transformer's tokens are put back in the places of their patches. */
  readMap({ tensor, height, width, channels, leadingTokens }: FeatureMap): HeadMap {
    const map = { name: this.read(tensor), height, width };
    if (leadingTokens === undefined) return map;
    return this.apply(
      map,
      { type: 'reshape', targetShape: [-1, 1, channels] },
      {
        type: 'cropping2d',
        cropping: [
          [leadingTokens, 0],
          [0, 0],
        ],
      },
      { type: 'reshape', targetShape: [height, width, channels] },
    );
  }

  /** A convolution with batch norm. With `filters` 0 it is depthwise. */
  normalisedConvolution(map: HeadMap, filters: number, kernelSize: number): HeadMap {
    const shared = { kernelSize, padding: 'same', useBias: false, kernelInitializer: 'heUniform' } as const;
    const layer = filters ? { type: 'conv2d' as const, filters } : { type: 'depthwiseConv2d' as const };
    return this.apply(map, { ...layer, ...shared }, { type: 'batchNorm' });
  }

  rectify(map: HeadMap): HeadMap {
    return this.apply(map, { type: 'activation', activation: 'relu' });
  }

  sum(first: HeadMap, second: HeadMap): HeadMap {
    return { ...first, name: this.add({ type: 'add' }, first.name, second.name) };
  }

  /** A map that is to shrink much is averaged first, as is any in an opset that can only enlarge. */
  resize(map: HeadMap, { height, width }: Omit<HeadMap, 'name'>): HeadMap {
    const hasCentres = this.#backbone.facts.opset >= FIRST_OPSET_WITH_CENTRES;
    const slack = hasCentres ? 1.5 : 1;
    while (map.height > slack * height || map.width > slack * width) {
      const { name } = this.apply(map, { type: 'averagePool2d', padding: 'same' });
      map = { name, height: Math.ceil(map.height / 2), width: Math.ceil(map.width / 2) };
    }
    if (map.height === height && map.width === width) return map;
    return {
      height,
      width,
      name: this.add({ type: 'resizing', height, width, halfPixelCenters: hasCentres }, map.name),
    };
  }

  /** The weights of one of the backbone's nodes, for `setWeights` on the new layer of this name. */
  async inheritedWeights(node: string, layer: string): Promise<Record<string, FloatTensor>> {
    const { link, facts } = this.#backbone;
    const values = await (this.#backboneWeights ??= link.ask('weights', facts.parameters.length));
    const own = facts.parameters.flatMap(({ layer: owner, role, shape }, index): [string, FloatTensor][] =>
      owner === node ? [[`${layer}/${role}`, { data: values[index], shape }]] : [],
    );
    return Object.fromEntries(own);
  }
}

export const vector = (values: ArrayLike<number>): FloatTensor => ({
  data: Float32Array.from(values),
  shape: [values.length],
});
