// What this device has: its GPU, its interfaces to it, and its processor.
import type { Capabilities } from 'convlet';
import type { JSX } from 'preact';
import { device } from '../learning/device.js';
import { messageOf } from '../state/notices.js';
import { useStore } from '../state/store.js';
import { Facts } from './panel.js';

function factsOf({ wasm, webgl, webgpuDetails: webgpu }: Capabilities): Record<string, string> {
  const adapter = webgpu.description || [webgpu.vendor, webgpu.architecture].filter(Boolean).join(' ');
  return {
    'GPU vendor': webgl.vendor ?? (webgpu.vendor || 'Unknown'),
    'GPU model': webgl.renderer ? `${webgl.renderer} (${webgl.deviceClass})` : 'Unknown',
    'WebGPU adapter': adapter ? `${adapter} (${webgpu.deviceClass})` : webgpu.available ? 'Not named' : 'None',
    'WebGL version': String(webgl.version || 'None'),
    SIMD: wasm.relaxedSimd ? 'Relaxed SIMD' : wasm.simd ? 'Yes' : 'No',
    Threads: `${wasm.threads}${wasm.threadsReason ? `. ${messageOf(wasm.threadsReason)}` : ''}`,
  };
}

export function DeviceFacts(): JSX.Element {
  const capabilities = useStore(device, (state) => state.capabilities);
  return (
    <>
      <h3>This device</h3>
      {capabilities ? <Facts facts={factsOf(capabilities)} /> : <p class="note">Looking…</p>}
    </>
  );
}
