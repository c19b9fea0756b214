// Owns the model and the data, and turns the user's actions into calls of the package and new states.
import { presets, sequential, type Model, type Progress } from 'convlet';
import { firstSamples, LABELS, loadFashionMnist, SIDE, type FashionMnist } from './fashion-mnist.js';
import { EPOCHS_PER_CLICK, INITIAL_STATE, NEW_RUN, withProgress, type BackendSetting, type State } from './state.js';

const STEP = { batchSize: 32, optimizer: { type: 'adam', learningRate: 1e-3 } } as const;
const SHOWN_SAMPLES = 24;

export class Session {
  #state = INITIAL_STATE;
  #model?: Promise<Model>;
  #data?: Promise<FashionMnist>;
  #benchmark?: Promise<void>;
  #training?: AbortController;

  constructor(private readonly onChange: (state: State) => void) {}

  start(): void {
    this.#update({});
    void this.#reporting(() => this.#getData());
    this.#benchmark = this.#reporting(async () => {
      const model = await this.#getModel();
      this.#update({ choice: await model.benchmark(STEP), threads: model.threads });
    }).then(() => this.#update({ benchmarking: false }));
  }

  async train(): Promise<void> {
    if (this.#state.phase !== 'idle') return;
    const { signal } = (this.#training = new AbortController());
    this.#update({ phase: 'starting', error: null });
    await this.#reporting(() =>
      this.#fit(signal).catch((error: unknown) => {
        if (error !== signal.reason) throw error;
      }),
    );
    this.#update({ phase: 'idle' });
  }

  stop(): void {
    if (this.#state.phase === 'idle') return;
    this.#update({ phase: 'stopping' });
    this.#training?.abort();
  }

  /** Drops the model; the next one starts from new random weights. */
  async reset(): Promise<void> {
    if (this.#state.phase !== 'idle') return;
    const old = this.#model;
    this.#model = undefined;
    this.#update({ run: NEW_RUN, backend: null, error: null });
    await this.#reporting(async () => (await old)?.dispose());
  }

  async chooseBackend(setting: BackendSetting): Promise<void> {
    const previous = this.#state.setting;
    const model = this.#getModel();
    this.#update({ setting, error: null });
    await this.#reporting(async () => {
      try {
        await (await model).setBackend(setting);
      } catch (error) {
        if (this.#state.setting === setting) this.#update({ setting: previous });
        throw error;
      }
    });
  }

  async #fit(signal: AbortSignal): Promise<void> {
    const [model, { training, validation }] = await Promise.all([this.#getModel(), this.#getData(), this.#benchmark]);
    const stepsPerEpoch = Math.ceil(training.targets.length / STEP.batchSize);
    this.#update({ run: { ...this.#state.run, goal: model.trained.epochs + EPOCHS_PER_CLICK } });

    const onProgress = async (progress: Progress): Promise<void> => {
      this.#update({
        phase: signal.aborted ? 'stopping' : 'training',
        run: withProgress(this.#state.run, progress, stepsPerEpoch),
        backend: model.backend,
        threads: model.threads,
      });
      if (progress.result) await this.#classifySamples(model);
    };
    await model.fit(training, { ...STEP, epochs: EPOCHS_PER_CLICK, validationData: validation, signal, onProgress });
  }

  async #classifySamples(model: Model): Promise<void> {
    const rankings = await Promise.all(
      this.#state.samples.map(({ pixels }) => model.classify({ data: pixels, shape: [SIDE, SIDE, 1] })),
    );
    this.#update({ run: { ...this.#state.run, predictions: rankings.map(([best]) => best) } });
  }

  // A failed load is forgotten, so that the next click tries again.

  #getModel(): Promise<Model> {
    const description = { input: [SIDE, SIDE, 1], labels: LABELS, layers: presets.lenet(LABELS.length) };
    return (this.#model ??= sequential(description, { backend: this.#state.setting }).then(
      async (model) => {
        this.#update({ summary: await model.summary() });
        return model;
      },
      (error: unknown) => {
        this.#model = undefined;
        throw error;
      },
    ));
  }

  #getData(): Promise<FashionMnist> {
    return (this.#data ??= loadFashionMnist().then(
      (data) => {
        this.#update({ samples: firstSamples(data.validation, SHOWN_SAMPLES) });
        return data;
      },
      (error: unknown) => {
        this.#data = undefined;
        throw error;
      },
    ));
  }

  /** Shows a failure of `action` to the user. */
  async #reporting(action: () => Promise<unknown>): Promise<void> {
    try {
      await action();
    } catch (error) {
      this.#update({ error: error instanceof Error ? error.message : String(error) });
    }
  }

  #update(changes: Partial<State>): void {
    this.#state = { ...this.#state, ...changes };
    this.onChange(this.#state);
  }
}
