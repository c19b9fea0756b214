// A phase's chunks in the order of training. Each is prepared while the engine works on the one before it.
import type { SampleArrays } from '../../host/arrays.js';
import { awaitedLater } from '../ahead.js';

export interface Position {
  epoch: number;
  /** The place in the epoch of a chunk's first sample. */
  first: number;
}

type Chunk = SampleArrays & Pick<Position, 'first'>;

export class ChunkFeed {
  readonly #prepare: (position: Position) => Promise<SampleArrays>;
  readonly #samples: number;
  readonly #endEpoch: number;
  #position: Position;
  #prepared?: Promise<SampleArrays>;
  #isEpochOver = false;

  /** An epoch has this many `samples`. */
  constructor(
    prepare: (position: Position) => Promise<SampleArrays>,
    start: Position,
    samples: number,
    endEpoch: number,
  ) {
    this.#prepare = prepare;
    this.#position = start;
    this.#samples = samples;
    this.#endEpoch = endEpoch;
  }

  /** Gives undefined once at each epoch's end. A chunk that could not be prepared fails only here, in its turn. */
  async take(): Promise<Chunk | undefined> {
    if (this.#isEpochOver) return void (this.#isEpochOver = false);
    const { epoch, first } = this.#position;
    const arrays = await (this.#prepared ?? this.#prepare(this.#position));
    this.#prepared = undefined;
    this.#isEpochOver = first + arrays.count === this.#samples;
    this.#position = this.#isEpochOver ? { epoch: epoch + 1, first: 0 } : { epoch, first: first + arrays.count };
    return { ...arrays, first };
  }

  /** Starts on the next chunk, unless that is under way or there is none. */
  prepareNext(): void {
    if (this.#position.epoch < this.#endEpoch) this.#prepared ??= awaitedLater(this.#prepare(this.#position));
  }

  /** Waits until nothing is being prepared. */
  async settled(): Promise<void> {
    await this.#prepared?.catch(() => undefined);
  }
}
