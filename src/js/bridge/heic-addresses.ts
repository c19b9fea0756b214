// Where the HEIC decoder's files are. To a bundler they are assets, as the engine's are.
import { assetAddress } from '../engine/assets.js';
import type { HeicAddresses } from '../images/load-heic.js';

export const heicAddresses = (): HeicAddresses => ({
  decoder: assetAddress(new URL('./heic.js', import.meta.url)),
  libheifScript: assetAddress(new URL('./libheif.js', import.meta.url)),
  libheifBinary: assetAddress(new URL('./libheif.wasm', import.meta.url)),
});
