// Draws one measure of the sweep as an SVG: a panel for each round trip, in which darker is worse.
import { MAX_BUFFERED_FRAMES, MAX_FPS, ROUND_TRIPS_MS } from './sweep.js';

const CELL = { width: 38, height: 26 };
const LEFT = 62;
const TOP = 54;
const PANEL_GAP = 18;
const PANEL_WIDTH = MAX_BUFFERED_FRAMES.length * CELL.width;
const BOTTOM = TOP + MAX_FPS.length * CELL.height;
const DEFAULTS = { maxFps: 60, maxBufferedFrames: 2 };

const text = (x, y, words, more = '') => `<text x="${x}" y="${y}"${more}>${words}</text>`;

function panel(rows, roundTripMs, left, key, badness) {
  const parts = [text(left + PANEL_WIDTH / 2, TOP - 8, `Round trip ${roundTripMs} ms`)];
  const outlines = [];
  for (const row of rows.filter((cell) => cell.roundTripMs === roundTripMs)) {
    const x = left + MAX_BUFFERED_FRAMES.indexOf(row.maxBufferedFrames) * CELL.width;
    const y = TOP + MAX_FPS.indexOf(row.maxFps) * CELL.height;
    const lightness = Math.round(95 - 68 * badness(row[key]));
    const box = `<rect x="${x}" y="${y}" width="${CELL.width - 1}" height="${CELL.height - 1}"`;
    parts.push(
      `${box} fill="hsl(212,62%,${lightness}%)"/>`,
      text(x + CELL.width / 2, y + 17, Math.round(row[key]), lightness < 52 ? ' fill="#fff"' : ''),
    );
    if (Object.entries(DEFAULTS).every(([knob, value]) => row[knob] === value)) {
      outlines.push(`${box} fill="none" stroke="#e07b00" stroke-width="2"/>`);
    }
  }
  const columns = MAX_BUFFERED_FRAMES.map((count, i) => text(left + (i + 0.5) * CELL.width, BOTTOM + 14, count));
  return [...parts, ...outlines, ...columns, text(left + PANEL_WIDTH / 2, BOTTOM + 30, 'maxBufferedFrames')];
}

export function heatMap(rows, { key, title, isMoreBetter }) {
  const values = rows.map((row) => row[key]);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value) => (value - least) / (most - least || 1);
  const badness = (value) => (isMoreBetter ? 1 - share(value) : share(value));
  const size = `width="${LEFT + ROUND_TRIPS_MS.length * (PANEL_WIDTH + PANEL_GAP)}" height="${BOTTOM + 40}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" text-anchor="middle">`,
    `<title>${title}</title><rect ${size} fill="#fff"/>`,
    text(10, 22, title, ' text-anchor="start" font-size="14" font-weight="bold"'),
    text(10, TOP - 8, 'maxFps', ' text-anchor="start"'),
    ...MAX_FPS.map((fps, i) => text(LEFT - 8, TOP + i * CELL.height + 17, fps, ' text-anchor="end"')),
    ...ROUND_TRIPS_MS.map((ms, i) => panel(rows, ms, LEFT + i * (PANEL_WIDTH + PANEL_GAP), key, badness).join('')),
    '</svg>\n',
  ].join('\n');
}
