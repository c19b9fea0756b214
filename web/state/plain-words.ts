// Rewrites the package's messages for someone who writes no code.
//
// A message gives the cause, and then advice in sentences of its own. The cause is always kept. Advice that speaks of
// code is replaced by what can be done on the page, or else left out. Text in quotes is the user's, and is not touched.

const VERBS =
  'Use|Set|Give|Pass|Call|Try|Load|Serve|Run|State|Say|Name|Choose|Change|Leave|Raise|Thaw|Make|Mend|Await|Wait|Read|' +
  'List|Fetch|Export|Convert|Add|Scale|Install|Lower|Dispose';
const ADVICE = new RegExp(`^(?:${VERBS}|If|To|For|Else|Otherwise|Most|The named) `);
const ALTERNATIVE = new RegExp(`, or (?=(?:${VERBS.toLowerCase()}) )`);

/** Names in backticks or single quotes, camel case that is no part of a file's name, objects, and words of the trade. */
const CODE = new RegExp(
  [
    /`|[{}]|(?<!\w)'[\w/-]+'/,
    /(?<![\w./\\-])[a-z]+[A-Z]\w*(?![\w/\\-]|\.\w)/,
    /\b(?:option|CORS|COOP|Blob|list of Files|\w+\d+Array|a tensor|iterable|dispose|astype|numpy|preprocessing)\b/,
    /^(?:Use (?:run|load|predict)|Await|Wait for its)\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

/** What the page's user can do in place of a piece of advice. The first that fits counts. */
const PAGE_ADVICE: [RegExp, string][] = [
  [/`encoding`/, 'Save the file as UTF-8.'],
  [/delete that column/, 'Delete that column.'],
  [/`labelColumn` option to 0/, 'Add a first row of headings, with "label" above the labels.'],
  [/`labelColumn`/, 'Give the column of labels the heading "label".'],
  [/`header`/, 'Add a first row of headings.'],
  [/`twinLabels`/, 'Spell them alike if they mean the same, and rename them if they do not.'],
  [/`part`|list all classes/, 'Add one of these folders at a time.'],
  [/`format`/, 'Choose the kind of model that it is.'],
  [/^State .*`size`/, 'Choose its input size.'],
  [/^State .*`preprocessing`/, 'Choose how it takes pixels.'],
  [/^loadDetector /, 'Use it to detect objects.'],
  [/list of Files/, 'Choose all of its files together.'],
];

/** Causes that cannot be told without a change of words. They are applied in turn, before the advice is looked at. */
const REWORDINGS: [RegExp, string][] = [
  [/, or set the optimizer's clipNorm/, ''],
  [/Check the address(?:, the server's CORS headers)? and the network/, 'Check the network'],
  [
    /If you are offline, fetch (\S+) by other means and give .*?the name\./,
    'You can also get $1 yourself, and choose that file.',
  ],
  [
    /can check a pinned model\. Else fetch (\S+) by .*?the name\./,
    'can download a model. Get $1 yourself, and choose that file.',
  ],
  [/is not the pinned file: its SHA-256 is \S+ and should be \S+/, 'is not the expected file.'],
  [/The page is not cross-origin isolated: [^.]*\./, 'The site that hosts this page allows no more.'],
  [/, since OffscreenCanvas is missing/, ''],
  [/and memoryBudget is (\S+)\. Raise it\./, 'and may have $1. Use a smaller photo.'],
  [
    /^(?:Failed to fetch|error loading) dynamically imported module.*|^Importing a module script failed\.?/,
    'A part of the page could not be loaded. Check the network, and reload the page.',
  ],
  [/The model does not have the format [^.]*/, 'The model is not of that kind'],
  [/(?<=Its outputs fit .*)'[\w-]+' \(([^()]*?)(?:; classes: \d+)?\)/g, '$1'],
  [/, (?:which the `\w+` option \w+|with the `keypointShape` option)/, ''],
  [/this loader/, 'this tool'],
  [/padding: 'same'/, 'the padding "same"'],
  [
    /is a Git LFS pointer\. [^.]*`git lfs pull`/,
    'is only a Git LFS pointer to the real file. Download that file itself',
  ],
  [/Try loadBackbone, or export/, 'Export'],
  [/ \(onnx\.version_converter [^)]*\)/, ''],
  [/ Convlet's docs\/\S+ lists [^.]*\./, ''],
  [/Add that file to the list/, 'Choose all of its files together'],
  [/The list of files holds/, 'The choice of files holds'],
  [/(?<![\w./-])[Ww]asm(?![\w/-]|\.\w)/g, 'WebAssembly'],
];

/** The call that failed, with which some messages start. */
const CALL = /^(?:fit|evaluate|predict|benchmark|inspect|load|advise|profile|save|(?:train|load)(?:[A-Z][a-z]+)+): (.)/;
/** Settings that the page has too, under the same name in two words. */
const SETTING =
  /(?<![\w./-])(batch|kernel|pool|block|target|shared|layer|depth|learning)(Size|Shape|Axes|Norm|Multiplier|Rate)(?![\w/-]|\.\w)/g;

/** Stands for a quoted text while the rest is rewritten. It is of Unicode's private use area. */
const MARK = '\uE000';
const QUOTED = new RegExp(`"(?:[^"\\\\\\n]|\\\\.)*"|“[^”\\n]*”|${MARK}`, 'g');
const MARKED = new RegExp(`${MARK}(\\d+)${MARK}`, 'g');

function forThePage(sentence: string, position: number): string {
  const isAdvice = ADVICE.test(sentence) || (position > 0 && sentence.includes('`'));
  if (!isAdvice || !CODE.test(sentence)) return sentence;
  const [first] = sentence.split(ALTERNATIVE);
  if (!CODE.test(first)) return `${first}.`;
  return PAGE_ADVICE.find(([about]) => about.test(sentence))?.[1] ?? '';
}

function rewriteLine(line: string): string {
  const sentences = line.split(/(?<=\.) /).map(forThePage);
  return sentences.filter((sentence, at) => sentence !== '' && sentence !== sentences[at - 1]).join(' ');
}

export function plainWords(message: string): string {
  const quotes: string[] = [];
  let text = message.replace(QUOTED, (quote) => `${MARK}${quotes.push(quote) - 1}${MARK}`);
  text = text.replace(CALL, (_, letter: string) => letter.toUpperCase());
  text = text.replace(SETTING, (name) => name.replace(/[A-Z]/, (letter) => ` ${letter.toLowerCase()}`));
  for (const [pattern, words] of REWORDINGS) text = text.replace(pattern, words);
  const lines = text.split('\n').map(rewriteLine);
  const plain = lines.join('\n').trimEnd() || 'That did not work.';
  return plain.replace(MARKED, (_, index: string) => quotes[Number(index)]);
}
