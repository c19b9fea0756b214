// WebGPU's constants, which are no globals under Node.

export const BufferUsage = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128, queryResolve: 512 };
export const MAP_READ = 1;
export const COMPUTE_STAGE = 4;
