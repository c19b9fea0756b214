// Curves of loss or accuracy by epoch: the present run's, and behind them those of earlier runs.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import type { CurvePoint, Run } from '../project/project.js';
import { counted, percent } from './wording.js';

const KINDS = {
  loss: { title: 'Loss', name: 'Curve', keys: ['loss', 'validationLoss'] },
  accuracy: { title: 'Accuracy', name: 'Accuracy curve', keys: ['accuracy', 'validationAccuracy'] },
  score: { title: 'Score', name: 'Score curve', keys: ['accuracy', 'validationAccuracy'] },
} as const;

type Kind = keyof typeof KINDS;

/** The colour's name in theme.css. */
export const runColour = ({ number }: Run): string => `--run-${number % 5}`;

function createPlot(container: HTMLElement, kind: Kind, earlier: Run[]): uPlot {
  // Colours are looked up at each draw, so that they follow the theme.
  const colour = (name: string) => () => getComputedStyle(container).getPropertyValue(name);
  const axis: uPlot.Axis = {
    stroke: colour('--muted'),
    font: '12px system-ui, sans-serif',
    grid: { stroke: colour('--line'), width: 1 },
    ticks: { show: false },
  };
  const line = (name: string, more: uPlot.Series = {}) => ({
    stroke: colour(name),
    width: 2,
    spanGaps: true,
    points: { show: false },
    ...more,
  });
  const dots = (name: string) => ({ points: { show: true, size: 4, fill: colour(name) } });
  const shares = { values: (_plot: uPlot, ticks: number[]) => ticks.map((tick) => percent(tick)) };
  const options: uPlot.Options = {
    width: container.clientWidth,
    height: container.clientHeight,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, auto: false, range: (_plot, min, max) => [min, max] },
      y: { range: (_plot, _min, max) => [0, kind === 'loss' ? Math.max(1, max ?? 0) : 1] },
    },
    axes: [
      { ...axis, size: 24, incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000], space: 36 },
      { ...axis, size: 44, space: 26, ...(kind !== 'loss' && shares) },
    ],
    series: [
      {},
      ...earlier.map((run) => line(runColour(run), { width: 1.5, dash: [5, 4] })),
      line('--accent', kind === 'loss' ? { fill: colour('--accent-wash') } : dots('--accent')),
      line('--second', dots('--second')),
    ],
  };
  return new uPlot(options, [[], ...options.series.slice(1).map(() => [])], container);
}

export function RunChart({
  kind,
  run,
  earlier,
  epochs,
}: {
  kind: Kind;
  run: Run | null;
  earlier: Run[];
  epochs: number;
}): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const {
    title,
    name,
    keys: [learnt, held],
  } = KINDS[kind];
  const numbers = earlier.map(({ number }) => number).join();
  const curve = run?.curve ?? [];
  const drawn = curve.filter((point) => (point[learnt] ?? point[held]) != null);
  const isDrawn = (key: keyof CurvePoint): boolean => drawn.some((point) => point[key] != null);

  useEffect(() => {
    const element = container.current!;
    const chart = (plot.current = createPlot(element, kind, earlier));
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
  }, [numbers]);

  useEffect(() => {
    const table = (points: CurvePoint[], key: keyof CurvePoint): uPlot.AlignedData => {
      const known = points.filter((point) => point[key] != null);
      return [known.map(({ position }) => position), known.map((point) => point[key]!)];
    };
    const behind = earlier.map((old) =>
      table(old.curve, old.curve.some((point) => point[held] != null) ? held : learnt),
    );
    const data = uPlot.join([...behind, table(curve, learnt), table(curve, held)]);
    plot.current?.setData(data, false);
    plot.current?.setScale('x', { min: 0, max: Math.max(run?.goal ?? epochs, data[0][data[0].length - 1] ?? 0) });
  }, [drawn.at(-1), run?.goal, numbers, epochs]);

  return (
    <figure class="chart">
      <figcaption>
        <b>{title}</b>
        {isDrawn(learnt) && <span class="key">training</span>}
        {isDrawn(held) && <span class="key second">validation</span>}
        <span class="axis-name">by epoch</span>
      </figcaption>
      <div class="plot" ref={container} role="img" aria-label={`${name} with ${counted(drawn.length, 'point')}`} />
    </figure>
  );
}
