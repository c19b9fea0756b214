// The photo jobs' results as Markdown: for the terminal, and for the marked section of docs/photo-training.md.

const SECTION = /(?<=<!-- photo jobs -->\n)[^]*(?=<!-- end of photo jobs -->)/;

const STAGE_HEADINGS = {
  listing: 'Listing',
  backbone: 'Backbone',
  features: 'Features',
  steps: 'Steps',
  validation: 'Validation',
  packing: 'Packing',
  waiting: 'Waiting',
  saving: 'Saving',
  total: 'Total',
  'worker decoding': 'Worker decoding',
  'worker painting': 'Worker painting',
};

/** In the docs, each has a row for a job, whose first cell is its name. */
const TABLES = [
  {
    headings: ['Job', 'Photos learnt', 'Photos scored', 'Figure', 'Score', 'Seconds', 'Peak memory, MiB'],
    cellsOf: ({ photos, figure, score, seconds, peakMebibytes }) => [
      photos.learnt,
      photos.scored,
      `\`${figure}\``,
      score.toFixed(3),
      Math.round(seconds.total),
      Math.round(peakMebibytes).toLocaleString('en'),
    ],
  },
  {
    headings: ['Seconds of', ...Object.values(STAGE_HEADINGS)],
    cellsOf: ({ seconds }) => Object.keys(STAGE_HEADINGS).map((stage) => seconds[stage].toFixed(1)),
  },
];

const row = (cells) => `| ${cells.join(' | ')} |`;
const table = (headings, rows) => [row(headings), `|${'---|'.repeat(headings.length)}`, ...rows].join('\n');
const rowOf = ({ cellsOf }, result) => row([`\`${result.name}\``, ...cellsOf(result)]);

export function describeJob(result) {
  const { seconds } = result;
  const stages = Object.entries(STAGE_HEADINGS).map(([stage, heading]) =>
    row([heading, seconds[stage].toFixed(1), `${((100 * seconds[stage]) / seconds.total).toFixed(1)}%`]),
  );
  const outcome = table(TABLES[0].headings, [rowOf(TABLES[0], result)]);
  return `${outcome}\n\n${table(['Stage', 'Seconds', 'Share'], stages)}\n`;
}

/** The `page` with the job's rows renewed. Those of the other `names` stay, if they are of the same `machine`. */
export function withResult(page, result, names, machine) {
  const [earlierMachine, ...earlierTables] = SECTION.exec(page)[0].trim().split('\n\n');
  const tables = TABLES.map((form, at) => {
    const earlier = earlierMachine === machine ? earlierTables[at].split('\n') : [];
    const rows = names.flatMap((name) =>
      name === result.name ? rowOf(form, result) : earlier.filter((line) => line.startsWith(`| \`${name}\` |`)),
    );
    return table(form.headings, rows);
  });
  return page.replace(SECTION, () => `\n${[machine, ...tables].join('\n\n')}\n\n`);
}
