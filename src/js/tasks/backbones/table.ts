// The backbones that can be asked for by name.
import { pretrained } from '../pretrained.js';
import type { BackboneName, PublishedModel } from '../types.js';

const onHuggingFace = (repository: string, revision: string): string =>
  `https://huggingface.co/${repository}/resolve/${revision}/model.safetensors`;

const { url, sha256, bytes, license, credit } = pretrained['yolox-nano'];

export const backbones: Readonly<Record<BackboneName, Readonly<PublishedModel>>> = {
  'mobilenet-v3': {
    url: onHuggingFace('timm/mobilenetv3_large_100.ra_in1k', '96f46a1c52932f27492dff66c72378eb99b443a7'),
    sha256: 'f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85',
    bytes: 22058321,
    license: 'Apache-2.0',
    credit: 'MobileNetV3-Large by Andrew Howard et al.; weights trained on ImageNet by Ross Wightman (timm)',
  },
  'dinov2-small': {
    url: onHuggingFace('facebook/dinov2-small', 'ed25f3a31f01632728cabb09d1542f84ab7b0056'),
    sha256: 'ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1',
    bytes: 88249960,
    license: 'Apache-2.0',
    credit: 'DINOv2-small by Maxime Oquab et al. (Meta AI)',
  },
  'yolox-nano': { url, sha256, bytes, license, credit },
};
