// What each kind of project starts with.
import { presets } from 'convlet';
import type { BackboneName } from 'convlet/tasks';
import { type Kind, type Project, sortsIntoClasses } from './project.js';

const NAMES: Record<Kind, string> = {
  drawings: 'My drawings',
  photos: 'My photos',
  objects: 'My objects',
  regions: 'My regions',
  tags: 'My tags',
  values: 'My numbers',
};

/** The first is the default. */
export function backbonesFor(kind: Kind): BackboneName[] {
  if (kind === 'objects') return ['yolox-nano'];
  return kind === 'regions' ? ['mobilenet-v3'] : ['mobilenet-v3', 'dinov2-small'];
}

/** The settings of the user's own layers suit a few dozen samples. */
export function emptyProject(kind: Kind): Project {
  const isDrawn = kind === 'drawings';
  return {
    name: NAMES[kind],
    kind,
    isExample: false,
    awaitsBundledData: false,
    classes: (sortsIntoClasses(kind) ? [1, 2] : [1]).map((id) => ({ id, name: `Class ${id}` })),
    batches: [],
    photos: [],
    learntPhotos: [],
    runs: [],
    usesLayers: isDrawn,
    side: isDrawn ? 28 : 48,
    channels: isDrawn ? 1 : 3,
    backbone: false,
    layers: presets.lenet(2).slice(0, -1),
    settings: {
      optimizer: 'adam',
      learningRate: 0.001,
      batchSize: 8,
      epochs: 40,
      jitter: true,
      flip: false,
      earlyStopping: false,
      centre: true,
      invert: true,
      threshold: kind === 'objects' ? 0.4 : 0.6,
    },
    checkpoint: null,
    recipe: {
      backbone: backbonesFor(kind)[0],
      epochs: 0,
      fineTune: kind === 'objects' || kind === 'regions',
      mirror: 'auto',
    },
    trained: null,
    paused: null,
  };
}

const CLOTHES = 'T-shirt,Trouser,Pullover,Dress,Coat,Sandal,Shirt,Sneaker,Bag,Ankle boot'.split(',');

export function fashionProject(): Project {
  const empty = emptyProject('photos');
  return {
    ...empty,
    name: 'Fashion-MNIST',
    isExample: true,
    awaitsBundledData: true,
    classes: CLOTHES.map((name, id) => ({ id, name })),
    usesLayers: true,
    side: 28,
    channels: 1,
    settings: { ...empty.settings, batchSize: 32, epochs: 6, jitter: false },
  };
}
