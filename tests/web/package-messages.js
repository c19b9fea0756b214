// Every piece of prose in the package's source, with a stand-in for each value that is filled in at run time.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { listFiles, root } from '../../tools/setup/files.js';

const VALUE = '7';

const isText = (node) =>
  ts.isStringLiteralLike(node) ||
  ts.isTemplateExpression(node) ||
  (ts.isBinaryExpression(node) &&
    node.operatorToken.kind === ts.SyntaxKind.PlusToken &&
    (isText(node.left) || isText(node.right)));

function textsOfScript(source) {
  const texts = [];
  const visit = (node) => void (isText(node) ? texts.push(spell(node)) : ts.forEachChild(node, visit));
  function spell(node) {
    if (ts.isStringLiteralLike(node)) return node.text;
    if (ts.isTemplateExpression(node)) {
      return node.head.text + node.templateSpans.map((span) => spell(span.expression) + span.literal.text).join('');
    }
    if (isText(node)) return spell(node.left) + spell(node.right);
    visit(node);
    return VALUE;
  }
  visit(ts.createSourceFile('source.ts', source, ts.ScriptTarget.Latest));
  return texts;
}

/** The arguments of each `fail("CODE", ...)` and `refuse(...)`. */
function textsOfEngine(source) {
  const calls = source.matchAll(/\b(?:fail\("[A-Z_]+",|refuse\()((?:"(?:[^"\\]|\\.)*"|[^";])*)\);/g);
  const spell = (part) => (part[0] === '"' ? part.slice(1, -1).replace(/\\n/g, '\n').replace(/\\(.)/g, '$1') : VALUE);
  const partsOf = (text) => (text.match(/"(?:[^"\\]|\\.)*"|[^"]+/g) ?? []).filter((part) => /[^\s,]/.test(part));
  return Array.from(calls, ([, text]) => partsOf(text).map(spell).join(''));
}

/** A text that starts with a space follows a sentence, and a value between two sentences is one itself. */
const tidy = (text) =>
  text
    .replace(/^ (?=\w.*\.$)/, '7. ')
    .trim()
    .replace(/(^|\.) ?7 (?=[A-Z])/g, '$1 7. ')
    .trim();

/** Gives `{ file, text }` for the files of src/ whose paths `pattern` matches. */
export function packageMessages(pattern) {
  return listFiles(join(root, 'src'), pattern).flatMap((file) => {
    const source = readFileSync(join(root, 'src', file), 'utf8');
    const texts = file.endsWith('.ts') ? textsOfScript(source) : textsOfEngine(source);
    return texts.filter((text) => /\w \w/.test(text)).map((text) => ({ file, text: tidy(text) }));
  });
}
