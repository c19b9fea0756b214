// Watches a WebGPU driver, and makes it misbehave. It runs in pages and workers too.

const WATCHED = {
  GPUDevice: ['createBuffer', 'createBindGroup', 'createShaderModule', 'createComputePipelineAsync', 'popErrorScope'],
  GPUQueue: ['submit'],
  GPUBuffer: ['mapAsync'],
  GPUComputePassEncoder: ['dispatchWorkgroups'],
};

/** The storage buffers that every device must allow, and far less than that of the other two. */
export const LOW_LIMITS = {
  maxStorageBuffersPerShaderStage: 8,
  maxStorageBufferBindingSize: 2 ** 21,
  maxComputeWorkgroupsPerDimension: 7,
};

/** The driver itself knows only of its real limits. */
function enforce(limits, name, [argument]) {
  const isBeyond =
    (name === 'dispatchWorkgroups' && argument > limits.maxComputeWorkgroupsPerDimension) ||
    (name === 'createBindGroup' &&
      argument.entries.slice(1).some(({ resource }) => resource.buffer.size > limits.maxStorageBufferBindingSize));
  if (isBeyond) throw new Error(`${name} has passed a limit.`);
}

/**
 * `classes` holds GPUDevice and its like. In the result:
 * - `devices` are those made so far, and `counts` the calls of each watched method.
 * - `around[METHOD](call, ...args)` takes the place of that method, if it is set.
 * - `limits` and `hiddenFeatures` hold for the devices that are made next.
 */
export function watchDriver(classes) {
  const driver = { devices: [], counts: {}, around: {}, limits: undefined, hiddenFeatures: [] };
  for (const [type, names] of Object.entries(WATCHED)) {
    for (const name of names) {
      const original = classes[type].prototype[name];
      driver.counts[name] = 0;
      classes[type].prototype[name] = function (...args) {
        driver.counts[name]++;
        if (driver.limits) enforce(driver.limits, name, args);
        const call = original.bind(this);
        return driver.around[name] ? driver.around[name](call, ...args) : call(...args);
      };
    }
  }
  const { requestDevice } = classes.GPUAdapter.prototype;
  classes.GPUAdapter.prototype.requestDevice = async function ({ requiredFeatures, requiredLimits }) {
    const device = await requestDevice.call(this, {
      requiredFeatures: requiredFeatures.filter((feature) => !driver.hiddenFeatures.includes(feature)),
      requiredLimits: driver.limits ? {} : requiredLimits,
    });
    if (driver.limits) {
      const { maxBufferSize, minUniformBufferOffsetAlignment } = device.limits;
      const value = { maxBufferSize, minUniformBufferOffsetAlignment, ...driver.limits };
      Object.defineProperty(device, 'limits', { value });
    }
    driver.devices.push(device);
    return device;
  };
  return driver;
}
