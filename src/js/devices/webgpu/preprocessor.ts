// WGSL has no preprocessor, and its compilers may leave a short loop rolled up, with its arrays in memory. So the
// shaders have a few directives, which docs/webgpu-kernels.md lists.

export type Values = Record<string, string | number | boolean | undefined>;

/** The text of each .wgsl file, by its path in the shaders folder without the ending. */
export type Sources = Record<string, string>;

interface Branch {
  directive: string;
  arguments: string[];
  lines: string[];
}

/** The branches of the `#if` or `#for` that starts at `first`, and the line of its `#end`. */
function readBlock(lines: string[], first: number): { branches: Branch[]; end: number } {
  const branches: Branch[] = [];
  for (let at = first, depth = 0; at < lines.length; at++) {
    const [directive, ...rest] = lines[at].split(' ');
    if (directive === '#if' || directive === '#for') depth++;
    if (directive === '#end' && --depth === 0) return { branches, end: at };
    if (at === first || (depth === 1 && (directive === '#elif' || directive === '#else'))) {
      branches.push({ directive, arguments: rest, lines: [] });
    } else {
      branches.at(-1)!.lines.push(lines[at]);
    }
  }
  throw new Error(`"${lines[first]}" has no #end.`);
}

function isTaken({ directive, arguments: [condition] }: Branch, values: Values): boolean {
  if (directive === '#else') return true;
  return condition.startsWith('!') ? !values[condition.slice(1)] : Boolean(values[condition]);
}

function substitute(line: string, values: Values): string {
  return line.replace(/\$([A-Z]+)/g, (_, name: string) => {
    if (values[name] === undefined) throw new Error(`$${name} has no value.`);
    return String(values[name]);
  });
}

function expandLines(sources: Sources, lines: string[], values: Values): string {
  let text = '';
  for (let at = 0; at < lines.length; at++) {
    const line = lines[at];
    if (!line.startsWith('#')) {
      text += `${substitute(line, values)}\n`;
    } else if (line.startsWith('#include ')) {
      text += expand(sources, `include/${line.split(' ')[1]}`, values);
    } else {
      const { branches, end } = readBlock(lines, at);
      at = end;
      if (branches[0].directive === '#for') {
        const [name, count] = branches[0].arguments;
        for (let i = 0; i < Number(values[count] ?? count); i++) {
          text += expandLines(sources, branches[0].lines, { ...values, [name]: i });
        }
      } else {
        text += expandLines(sources, branches.find((branch) => isTaken(branch, values))?.lines ?? [], values);
      }
    }
  }
  return text;
}

export const expand = (sources: Sources, path: string, values: Values): string =>
  expandLines(sources, sources[path].split('\n'), values);
