// Where Debian's packages put what Dawn needs to run under Node without a GPU.
import { machine } from 'node:os';

export const SWIFTSHADER_DRIVER = '/usr/lib/chromium/vk_swiftshader_icd.json';
export const VULKAN_LOADER = `/usr/lib/${machine()}-linux-gnu/libvulkan.so.1`;
