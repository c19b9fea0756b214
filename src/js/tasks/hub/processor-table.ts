// The image processors of transformers whose steps are known, each with what it does where its file is silent.
import { RECIPES } from '../../checks/preprocessing.js';
import type { Config } from './config-file.js';

export interface Processor {
  /** The `model_type`s that use it, for old files that name no processor. */
  models: string[];
  /** Its keys beyond those that all processors read are those that have a default here. */
  defaults: Config;
}

/** Pillow's numbers. */
const [BILINEAR, BICUBIC] = [2, 3];

const { mean, std } = RECIPES.imagenet.steps;
const IMAGENET = { image_mean: mean, image_std: std };
const HALF = { image_mean: 0.5, image_std: 0.5 };
const CLIP = { image_mean: [0.48145466, 0.4578275, 0.40821073], image_std: [0.26862954, 0.26130258, 0.27577711] };

/** A `size` of one number is then the short side. */
const BY_SHORT_SIDE = { default_to_square: false };
const CROPPED = { ...BY_SHORT_SIDE, do_center_crop: true, crop_size: 224 };

const DETECTION = { ...IMAGENET, ...BY_SHORT_SIDE, resample: BILINEAR, max_size: 1333, size: 800, pad_size: null };

/** By the class's name, less its ending. */
export const PROCESSORS: Record<string, Processor> = {
  ViT: { models: ['vit', 'vit_msn', 'swin', 'swinv2'], defaults: { ...HALF, resample: BILINEAR, size: 224 } },
  DINOv3ViT: { models: ['dinov3_vit'], defaults: { ...IMAGENET, resample: BILINEAR, size: 224 } },
  Siglip: { models: ['siglip'], defaults: { ...HALF, resample: BICUBIC, size: { height: 224, width: 224 } } },
  Beit: { models: ['beit', 'data2vec-vision'], defaults: { ...HALF, resample: BICUBIC, size: 224, crop_size: 224 } },
  DeiT: {
    models: ['deit'],
    defaults: { ...HALF, resample: BICUBIC, size: 256, do_center_crop: true, crop_size: 224 },
  },
  Bit: { models: ['bit', 'dinov2', 'focalnet'], defaults: { ...CLIP, ...CROPPED, resample: BICUBIC, size: 224 } },
  CLIP: { models: ['clip'], defaults: { ...CLIP, ...CROPPED, resample: BICUBIC, size: 224 } },
  Levit: { models: ['levit'], defaults: { ...IMAGENET, ...CROPPED, resample: BICUBIC, size: 224 } },
  PoolFormer: {
    models: ['poolformer'],
    defaults: { ...IMAGENET, ...CROPPED, resample: BICUBIC, size: 224, crop_pct: 0.9 },
  },
  ConvNext: {
    models: ['convnext', 'convnextv2', 'cvt', 'regnet', 'resnet'],
    defaults: { ...HALF, ...BY_SHORT_SIDE, resample: BICUBIC, size: 384, crop_pct: 0.875 },
  },
  MobileNetV1: { models: ['mobilenet_v1'], defaults: { ...HALF, ...CROPPED, resample: BILINEAR, size: 256 } },
  MobileNetV2: { models: ['mobilenet_v2'], defaults: { ...HALF, ...CROPPED, resample: BILINEAR, size: 256 } },
  MobileViT: {
    models: ['mobilevit', 'mobilevitv2'],
    defaults: { ...CROPPED, resample: BICUBIC, size: 224, crop_size: 256, do_flip_channel_order: true },
  },
  EfficientNet: {
    models: ['efficientnet'],
    defaults: { ...HALF, resample: BICUBIC, size: 346, crop_size: 289, rescale_offset: false, include_top: true },
  },
  Segformer: { models: ['segformer', 'upernet'], defaults: { ...IMAGENET, resample: BILINEAR, size: 512 } },
  DPT: { models: ['dpt'], defaults: { ...HALF, resample: BICUBIC, size: 384 } },
  Detr: { models: ['detr', 'table-transformer'], defaults: DETECTION },
  ConditionalDetr: { models: ['conditional_detr'], defaults: DETECTION },
  DeformableDetr: { models: ['deformable_detr', 'lw_detr'], defaults: DETECTION },
  Yolos: { models: ['yolos'], defaults: DETECTION },
  RTDetr: {
    models: ['rt_detr', 'rt_detr_v2', 'd_fine', 'deimv2'],
    defaults: { ...DETECTION, do_normalize: false, size: { height: 640, width: 640 } },
  },
  // `ImageFeatureExtractor`, of Transformers.js. It has no steps of its own, so its file must spell them all out.
  Image: { models: [], defaults: { resample: BILINEAR } },
};
