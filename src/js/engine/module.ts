// The engine as src/bindings exposes it. Each object needs `delete()`, before the object that it was made from.
import type { ErrorCode } from '../errors.js';
import type { Formula, LayerRate, Pixels, Tensor } from '../types.js';

interface Handle {
  delete(): void;
}

/** ONNX's numbers for the element types that the package tells apart. */
export const ElementType = {
  float: 1,
  uint8: 2,
  int8: 3,
  uint16: 4,
  int16: 5,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  double: 11,
  uint32: 12,
  uint64: 13,
} as const;

/** The contents of one feed. */
export type InputArray = Float32Array | Uint8Array | Int32Array | BigInt64Array;

/** See src/train/layer_spec.h. */
export interface LayerSpec {
  type: string;
  name: string;
  inputs: readonly string[];
  attributes: Record<string, string | boolean | number | readonly number[]>;
}

/** A plain number is an integer. */
export type GraphAttribute =
  | string
  | number
  | readonly number[]
  | { float: number }
  | { floats: ArrayLike<number> }
  | { strings: readonly string[] }
  | { tensor: GraphData['initializers'][number] }
  /** It reads the tensors around it by their names, and has the opset of the whole. */
  | { graph: GraphData };

/** An input or output. A string in the shape names a free size. */
export interface GraphPort {
  name: string;
  type: number;
  shape: readonly (number | string)[] | null;
}

/** An ONNX graph as plain data. Types are ONNX's numbers, and an initializer's data are its raw bytes. */
export interface GraphData {
  name: string;
  opset: number;
  nodes: {
    name: string;
    opType: string;
    inputs: readonly string[];
    outputs: readonly string[];
    attributes: Record<string, GraphAttribute>;
  }[];
  initializers: { name: string; type: number; shape: readonly number[]; data: ArrayBufferView }[];
  inputs: GraphPort[];
  outputs: GraphPort[];
}

/** See src/runtime/feed.h. */
export interface Feed {
  tensor: string;
  type: number;
  shape: readonly number[];
  planar?: boolean;
  pixels?: { scale: number; mean: number[]; std: number[]; reverseChannels: boolean; modelIsPlanar: boolean };
  known?: Tensor['data'];
  /** The ElementType of the array that is fed, unless that holds pixels or floats. */
  dataType?: number;
  /** For floats that are given as NHWC to a tensor that is NCHW. */
  toChannelsFirst?: boolean;
}

export interface WantedTensor {
  tensor: string;
  toChannelsLast?: boolean;
  /** Asks for this parameter, in Keras's layout, in place of a tensor. */
  parameter?: number;
}

export interface Port {
  name: string;
  type: number;
  typeName: string;
  shape: (number | null)[] | null;
}

/** The inputs and outputs, of a file or of an opened network. */
interface Signature {
  inputs: Port[];
  outputs: Port[];
  constantInputs: string[];
}

export interface InputPort extends Port {
  /** Whether it takes images as NCHW; missing if neither the graph nor the shape tells. */
  isPlanar?: boolean;
}

export interface OutputPort extends Port {
  /** Whether it is NCHW, if it has four axes. */
  isPlanar: boolean;
  /** What it ends in. A softmax counts only over the classes, and a log-softmax counts as one. */
  closingActivation: 'softmax' | 'sigmoid' | null;
}

/** A layer that was built here, or an imported node. See src/train/layer_list.h. */
export interface LayerEntry {
  name: string;
  type: string;
  isBuilt: boolean;
  nodes: string[];
  /** The tensor that leaves it. A built layer's images are NCHW there. */
  tensor: string;
}

export interface NetworkFacts extends Signature {
  inputs: InputPort[];
  outputs: OutputPort[];
  opset: number;
  /** Each comes after those whose outputs it reads. */
  nodes: { name: string; opType: string; inputs: string[]; outputs: string[] }[];
  parameters: { tensor: string; layer: string; role: string; shape: number[]; isStatistic: boolean }[];
  /** The stored floating-point tensors that are no parameters. */
  constants: { tensor: string; layer: string; shape: number[] }[];
  metadata: Map<string, string>;
  /** Of the file that was opened; 0 if Convlet did not save it, and for a model that was put together here. */
  formatVersion: number;
}

/** See src/formats/onnx/inspect.h. */
export interface FileFacts extends Signature {
  opset: number;
  nodes: { name: string; opType: string }[];
  /** Of every node, also in subgraphs. */
  operators: string[];
  obstacles: { node: string; opType: string; reason: string }[];
  types: string[];
  storedBytes: number;
}

/** The files beside an ONNX file that hold its weights. */
export type ExternalData = [path: string, bytes: Uint8Array][];

export interface RunEstimate {
  flops: number;
  workingBytes: number;
  /** For each of the back ends that were named, the share of the FLOPs that it supports. */
  shares: number[];
  /** The nodes that end the first stage of a run. If there are any, the figures are of that stage alone. */
  blocked: string[];
}

export interface ForwardAnalysis {
  shapes: Map<string, number[]>;
  flops: Map<string, number>;
  /** The nodes that end the first stage of a run. If there are any, all else is of that stage alone. */
  blocked: string[];
  workingBytes: number;
}

/** See src/runtime/receptive_field.h. */
export interface ReceptiveField {
  reach: number;
  stride: number;
}

/** The figures are of the epoch so far. `accuracy` is that of the first loss that classifies. */
export interface Cursor {
  step: number;
  epoch: number;
  position: number;
  loss: number;
  accuracy: number;
  /** For each loss: its weighted part of `loss`, and its own accuracy. */
  losses: { loss: number; accuracy: number }[];
}

/** A new network: another one up to `tensors`, and then the `layers`. With no layers, those tensors are its outputs. */
export interface HeadRequest {
  tensors: string[];
  layers: LayerSpec[];
  /** The rest is needed only with layers. These are their names for the tensors. */
  names?: string[];
  /** Feeds one sample, which tells the layers their inputs' shapes. */
  sample?: Feed;
  /** Whether the new network's input is declared to have the sample's shape. */
  fixesSize?: boolean;
  seed?: number;
}

export interface Network extends Handle {
  describe(): NetworkFacts;
  layers(built: readonly { name: string; type: string }[], isImported: boolean): LayerEntry[];
  analyzeForward(feeds: Feed[]): ForwardAnalysis;
  logitsShape(feed: Feed): number[];
  receptiveField(feed: Feed, axis: number): ReceptiveField;
  frozenBorder(changingNodes: string[]): string | null;
  withHead(request: HeadRequest): Network;
  version(): number;
  cursor(): Cursor;
  weights(parameter: number): Float32Array;
  setWeights(parameter: number, values: Float32Array): void;
  keepBestWeights(): void;
  restoreBestWeights(): void;
  forgetBestWeights(): void;
  expectBestWeights(expects: boolean): void;
  /** What the model has allocated now, the most so far, and the part that is weights and optimiser state. */
  memoryUsage(): { usedBytes: number; peakBytes: number; checkpointBytes: number };
  setMemoryBudget(bytes: number): void;
  save(metadata: [string, string][], withTrainingState: boolean): Uint8Array;
}

/** See src/backend/backend.h. */
export interface BackendOptions {
  threads?: number;
  halfPrecision?: boolean;
}

export interface Session extends Handle {
  debug(log: (text: string) => void): void;
  cursor(): Cursor;
  resetOptimizer(): void;
  isStale(): boolean;
  reload(): void;
  beginCommit(): void;
  pollCommit(): boolean;
  pollRead(): boolean;
  /** For these three, see src/runtime/rehearsal.h. */
  varyWeights(jitter: number, round: number): boolean;
  seedMoments(): void;
  sketch(variable: number): Float64Array;
  releaseWorkingMemory(): void;
  heldWorkingBytes(): number;
  variableBytes(): number;
}

export interface ExecutableFacts {
  flops: number;
  fallbackShare: number;
  workingBytes: number;
  /** What running it has yet to allocate. */
  missingBytes: number;
}

export interface EngineProfile extends ExecutableFacts {
  nodes: { node: string; phase: number; ms: number; draws: number; flops: number; bytes: number; readBytes: number }[];
  uploadedBytes: number;
  downloadedBytes: number;
}

export interface InferenceRequest {
  feeds: Feed[];
  /** If empty, the result is the class probabilities. */
  wanted: WantedTensor[];
  /** Puts the class probabilities before what is wanted. */
  withProbabilities?: boolean;
  /** Gives each output a probability of its own, also where the model does not end in a sigmoid. */
  asTags?: boolean;
  live?: boolean;
  /** Set for a stage after the first: see src/runtime/run_stage.h. */
  stage?: { path: string[]; inherited: string[] };
}

export interface SubgraphFacts extends Signature {
  nodes: unknown[];
  captures: string[];
}

/** A node as the operator library gets it. An input or output that is left out has an empty name. */
export interface LibraryNode {
  name: string;
  /** With its domain. */
  operator: string;
  /** A letter for each input: see src/formats/onnx/operator.h. */
  uses: string;
  inputs: string[];
  outputs: string[];
  attributes: Record<string, GraphAttribute | { subgraph: SubgraphFacts }>;
}

/** All floating-point types count as float32. A tensor is known if its values do not depend on what is fed. */
export interface OperandFacts {
  type: number;
  isKnown: boolean;
}

/** See src/formats/onnx/composer.h. It is valid while its node is being lowered. */
export interface Composer {
  addNode(node: GraphData['nodes'][number]): void;
  addSubgraph(attribute: string, inputs: string[], outputs: string[]): void;
  describe(tensor: string): OperandFacts & { shape: number[] };
  /** Only for a known tensor. */
  read(tensor: string): Float32Array | BigInt64Array;
}

/** The names of the node's outputs in the composer; or what it needs to know, as a sentence's subject; or a refusal. */
export type ComposedNode = string[] | { needs: string } | { code: ErrorCode; message: string };

/** See src/runtime/run_stage.h. */
export interface StageEnd {
  blocked: LibraryNode[];
  /** The stage's results if a node is blocked, and otherwise the tensors that the request names. */
  carried: (OperandFacts & { name: string })[];
}

export interface Inference extends Handle {
  ready(): boolean;
  facts(): ExecutableFacts;
  stageEnd(): StageEnd;
  start(inputs: InputArray[]): void;
  poll(): boolean;
  results(): Tensor[];
}

export interface LossSettings {
  type: 'crossEntropy' | 'binaryCrossEntropy' | 'focal' | 'dice' | 'mse' | 'l1' | 'huber' | 'custom';
  /** For focal, Dice and custom losses. The first two are of classes without it. */
  targetKind?: 'classes' | 'tags' | 'values';
  ignoreIndex?: number;
  gamma?: number;
  /** The engine reads it as `classWeights`. */
  alpha?: number | readonly number[];
  delta?: number;
  formula?: Formula;
  /** Whether the output that a formula reads is NCHW. */
  isPlanar?: boolean;
  labelSmoothing?: number;
  classWeights?: readonly number[];
  /** The size of the scores' last axis. */
  classes?: number;
  softTargets?: boolean;
}

/** A loss as one part of a step's weighted sum. See src/train/losses.h. */
export interface StepLoss extends LossSettings {
  /** The tensors of the model that it reads. */
  outputs: string[];
  /** The targets that it reads, by their position in the trainer's. */
  targets: number[];
  weight?: number;
  /** The position of a target that weighs each sample. */
  sampleWeights?: number;
}

/** See src/train/detection_loss.h. */
export interface DetectionLoss extends Pick<StepLoss, 'outputs' | 'targets'> {
  type: 'detection';
  classes: number;
  /** The stride, rows and columns of each grid, one grid after another. */
  grids: number[];
  mostBoxes: number;
}

export interface OptimizerSettings {
  type: 'sgd' | 'adam' | 'adamw' | 'rmsprop';
  learningRate: number;
  weightDecay?: number;
  momentum?: number;
  nesterov?: boolean;
  beta1?: number;
  beta2?: number;
  rho?: number;
  epsilon?: number;
  clipNorm?: number;
  clipValue?: number;
  /** These layers learn at a multiple of the rate. */
  layerRates?: readonly LayerRate[];
  /** This layer's rate is multiplied by a factor for each of its outputs. */
  scaledLayer?: string;
  rateFactors?: readonly number[];
}

export interface ScheduleSettings {
  type: 'constant' | 'step' | 'cosine' | 'oneCycle';
  start?: number;
  steps?: number;
  gamma?: number;
  minLearningRate?: number;
  warmUp?: number;
}

export interface AugmentSettings {
  shift?: number;
  flipX: boolean;
  flipY: boolean;
  rotate?: number;
  scale?: number;
  brightness?: number;
  crop?: number;
  mixup?: number;
}

/** [planes, height, width, channels] */
export type ImageLayout = [number, number, number, number];

/** See src/train/trainer.h. Without an optimiser, the trainer evaluates. */
export interface TrainerSettings<AnyLoss = StepLoss | DetectionLoss> {
  /** Each feed is of one sample. `image` is set for what augmentation moves. */
  inputs: { feed: Feed; image?: ImageLayout }[];
  /** `size` counts the values of one sample. */
  targets: { size: number; image?: ImageLayout }[];
  losses: AnyLoss[];
  batchSize: number;
  joinsLoneSample?: boolean;
  live?: boolean;
  optimizer?: OptimizerSettings;
  schedule?: ScheduleSettings;
  augment?: AugmentSettings;
  frozen?: string[];
  trainingNodes?: string[];
  shuffle?: boolean;
  seed?: number;
}

export interface SampleSource {
  count: number;
  /** Both copy one input or target of these samples. The arrays are views of wasm memory, valid during the call. */
  readInput(index: number, samples: Int32Array, into: Uint8Array): void;
  readTarget(index: number, samples: Int32Array, into: Float32Array): void;
}

/** How far an evaluation has come. */
export type EvaluationProgress = Handle;

export interface Trainer extends Handle {
  setData(source: SampleSource, first: number): void;
  remaining(): number;
  ready(): boolean;
  submit(): boolean;
  collect(): void;
  inFlight(): number;
  takeLosses(): Float32Array;
  cursor(): Cursor;
  endEpoch(): void;
  learningRate(): number;
  confusion(loss: number): Float64Array;
  progress(): EvaluationProgress;
  resume(progress: EvaluationProgress): void;
  facts(): ExecutableFacts;
}

export interface SelfCheck extends Handle {
  poll(): boolean;
  problem(): string;
}

export interface EngineModule {
  assembleNetwork(input: number[], layers: LayerSpec[], seed: number): Network;
  openNetwork(file: Uint8Array, external: ExternalData, plain: boolean): Network;
  networkOfGraph(graph: GraphData): Network;
  externalFiles(file: Uint8Array): string[];
  inspectFile(file: Uint8Array, external: ExternalData): FileFacts;
  estimateRun(file: Uint8Array, external: ExternalData, feeds: Feed[], backends: string[]): RunEstimate;
  resizePixels(pixels: Pixels, height: number, width: number, channels: number): Uint8Array;
  stratifiedHoldout(classes: Int32Array, share: number, seed: number): Int32Array;
  Session: new (network: Network, backend: string, options: BackendOptions) => Session;
  Inference: new (session: Session, request: InferenceRequest) => Inference;
  Trainer: new (session: Session, settings: TrainerSettings) => Trainer;
  SelfCheck: new (backend: string, options: BackendOptions) => SelfCheck;
  startStepProfile(trainer: Trainer): void;
  stepProfile(trainer: Trainer): EngineProfile;
  startInferenceProfile(inference: Inference): void;
  inferenceProfile(inference: Inference): EngineProfile;
  /** `rows` has the name, the inputs and the attributes of one operator after another. */
  addOperators(
    rows: string[],
    lower: (node: LibraryNode, opset: number, composer: Composer, isFirst: boolean) => ComposedNode,
  ): void;
  /** The engine's own. */
  supportedOperators(): { names: string[]; oldestOpset: number; newestOpset: number };
  heapBytes(): number;
  startThreads(count: number): number;
  stopThreads(): void;

  // Emscripten's own.
  getExceptionMessage(exception: unknown): [type: string, message: string | undefined];
  decrementExceptionRefcount(exception: unknown): void;
  stackSave(): number;
  stackRestore(pointer: number): void;
  PThread?: { runningWorkers: (Worker & { loaded?: boolean })[]; terminateAllThreads(): void };
}

export type EngineFactory = (settings: {
  mainScriptUrlOrBlob: string;
  instantiateWasm(
    imports: WebAssembly.Imports,
    done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
  ): unknown;
}) => Promise<EngineModule>;
