// The network's layers, with their shapes and sizes.
import type { Summary } from 'convlet';
import type { JSX } from 'preact';
import { counted, NO_FIGURE, whole } from './wording.js';

const LAYER_NAMES: Record<string, string> = {
  conv2d: 'Convolution',
  maxPool2d: 'Max pool',
  flatten: 'Flatten',
  dense: 'Dense',
};

export function NetworkPanel({ summary }: { summary: Summary | null }): JSX.Element {
  return (
    <section class="panel network" aria-labelledby="network-title">
      <h2 id="network-title">Network</h2>
      <p class="note">
        {summary ? `In the style of LeNet, with ${counted(summary.parameters, 'weight')}.` : 'Loading…'}
      </p>
      <table>
        <thead>
          <tr>
            <th scope="col">Layer</th>
            <th scope="col">Output</th>
            <th scope="col">Weights</th>
          </tr>
        </thead>
        <tbody>
          {summary?.layers.map(({ name, type, outputShape, parameters }) => (
            <tr key={name}>
              <th scope="row">{LAYER_NAMES[type] ?? type}</th>
              <td>{outputShape.map(whole).join(' × ')}</td>
              <td>{parameters > 0 ? whole(parameters) : NO_FIGURE}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
