// The model that the project's scores are of, as one ONNX file with the classes' names.
import { load, type Model, type QuantizationReport, type QuantizeOptions } from 'convlet';
import { layersOf } from '../learning/network.js';
import { openRecipeModel } from '../learning/recipe-model.js';
import type { Project } from '../project/project.js';
import { labelsFor, toPhotoSet } from '../samples/photo-set.js';
import { classIdsOf, listSamples, type Sample, splitSamples } from '../samples/samples.js';
import { modelOfSight, sightOf } from '../samples/seeing.js';

const OPTIONS = { backend: 'wasm' } as const;

/** A model keeps the outputs of a class that was deleted after its training. */
const namesOf = ({ classes }: Project, classIds: number[]): string[] =>
  classIds.map((id) => classes.find((own) => own.id === id)?.name ?? `deleted class ${id}`);

/** A drawing's layers are put behind the graph that finds the ink. */
async function openLayers(state: Project, labels: string[]): Promise<Model> {
  const trained = await load(state.checkpoint!.model, { ...OPTIONS, labels });
  if (state.kind !== 'drawings') return trained;
  try {
    const sight = await modelOfSight(sightOf(state));
    const whole = await sight.withHead({ at: 'drawing', layers: layersOf(state), labels, task: 'class' });
    await whole.setWeights(await trained.getWeights());
    return whole;
  } finally {
    await trained.dispose();
  }
}

const learntClassIds = (state: Project): number[] => (state.usesLayers ? classIdsOf(state) : state.trained!.classIds);

async function withModel<T>(state: Project, work: (model: Model, labels: string[]) => Promise<T>): Promise<T> {
  const labels = labelsFor(state.kind, namesOf(state, learntClassIds(state)));
  const model = state.usesLayers
    ? await openLayers(state, labels)
    : (await openRecipeModel(state.kind, state.trained!, { ...OPTIONS, labels })).model;
  return work(model, labels).finally(() => void model.dispose());
}

const fileOf = async (model: Model): Promise<Blob> =>
  new Blob([(await model.save({ trainingState: false })) as BlobPart]);

export const exportModel = (state: Project): Promise<Blob> => withModel(state, fileOf);

/** In 8-bit integers. It is calibrated on the samples that were learnt from, and scored on those that were held back. */
export function exportSmallModel(
  state: Project,
  options: Pick<QuantizeOptions, 'onProgress' | 'signal'>,
): Promise<{ file: Blob; report: QuantizationReport }> {
  const classIds = learntClassIds(state);
  const isKnown = ({ annotation: { classId } }: Sample): boolean => classId === undefined || classIds.includes(classId);
  const { training, validation } = splitSamples(listSamples(state).filter(isKnown));
  if (training.length === 0) throw new Error('That needs the samples that it learnt from, and they have been deleted.');
  return withModel(state, async (model, labels) => {
    const setOf = (samples: Sample[]) => ({
      ...toPhotoSet(state.kind, { training: samples, validation: [] }, classIds),
      labels,
    });
    const validationData = validation.length > 0 ? setOf(validation) : undefined;
    const small = await model.quantize(setOf(training), { ...options, validationData });
    const report = { ...small.quantization, ...(!validationData && { score: null }) };
    return { file: await fileOf(small).finally(() => void small.dispose()), report };
  });
}
