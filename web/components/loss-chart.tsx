// The live curve of training and validation loss.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { LossPoint } from '../state/state.js';
import { counted } from './wording.js';

/** Above the loss of guessing among ten classes, ln 10. */
const EMPTY_LOSS_RANGE = 2.5;

function createPlot(container: HTMLElement): uPlot {
  // Colours are looked up at each draw, so that they follow the theme.
  const colour = (name: string) => () => getComputedStyle(container).getPropertyValue(name);
  const axis: uPlot.Axis = {
    stroke: colour('--muted'),
    font: `12px ${getComputedStyle(container).fontFamily}`,
    grid: { stroke: colour('--line'), width: 1 },
    ticks: { show: false },
  };
  const options: uPlot.Options = {
    width: container.clientWidth,
    height: container.clientHeight,
    padding: [8, 8, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, auto: false, range: (_plot, min, max) => [min, max] },
      y: { range: (_plot, _min, max) => [0, Math.max(EMPTY_LOSS_RANGE, max ?? 0)] },
    },
    axes: [
      { ...axis, size: 24, incrs: [1, 2, 5, 10, 20, 50, 100], space: 36 },
      { ...axis, size: 32, space: 40 },
    ],
    series: [
      {},
      { stroke: colour('--accent'), fill: colour('--accent-wash'), width: 2, points: { show: false } },
      {
        stroke: colour('--second'),
        width: 2,
        spanGaps: true,
        points: { show: true, size: 8, fill: colour('--second') },
      },
    ],
  };
  return new uPlot(options, [[], [], []], container);
}

export function LossChart({ curve, goal }: { curve: LossPoint[]; goal: number }): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useEffect(() => {
    const element = container.current!;
    const chart = (plot.current = createPlot(element));
    const resizes = new ResizeObserver(() =>
      chart.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    resizes.observe(element);
    const theme = matchMedia('(prefers-color-scheme: dark)');
    const redraw = () => chart.redraw();
    theme.addEventListener('change', redraw);
    return () => {
      theme.removeEventListener('change', redraw);
      resizes.disconnect();
      chart.destroy();
    };
  }, []);

  useEffect(() => {
    const column = (key: keyof LossPoint) => curve.map((point) => point[key] ?? null);
    plot.current?.setData([curve.map((point) => point.position), column('loss'), column('validationLoss')], false);
    plot.current?.setScale('x', { min: 0, max: goal });
  }, [curve, goal]);

  return (
    <figure class="chart">
      <figcaption>
        <span class="key">Training loss</span>
        <span class="key second">Validation loss</span>
        <span class="axis-name">by epoch</span>
      </figcaption>
      <div class="plot" ref={container} role="img" aria-label={`Curve with ${counted(curve.length, 'point')}`} />
    </figure>
  );
}
