// Decodes the text of CSV files and lists of labels.
import { ConvletError } from '../errors.js';
import { invalidData, quote } from './messages.js';

/** The upper half of the code page of DOS and of the Windows console in English. TextDecoder lacks it. */
const CP437 =
  'ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐' +
  '└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0';

export interface Decoder {
  decode(bytes: Uint8Array, options?: { stream: boolean }): string;
}

/** What is not valid in the encoding becomes U+FFFD, which `cleanLabel` refuses where it matters. */
export function createDecoder(encoding = 'utf-8'): Decoder {
  if (encoding.toLowerCase() === 'cp437') {
    return { decode: (bytes) => Array.from(bytes, (byte) => CP437[byte - 128] ?? String.fromCharCode(byte)).join('') };
  }
  try {
    return new TextDecoder(encoding);
  } catch (cause) {
    const message = `The \`encoding\` option is ${quote(encoding)}, which is unknown. Try "windows-1252", "shift_jis" or "gbk".`;
    throw new ConvletError('INVALID_OPTION', message, { cause });
  }
}

/** The encoding that a byte-order mark states, or that the zero bytes of ASCII in UTF-16 give away. */
function markedEncoding([a, b, c, d]: Uint8Array): string | undefined {
  if (a === 0xef && b === 0xbb && c === 0xbf) return 'utf-8';
  if ((a === 0xff && b === 0xfe) || (a > 0 && b === 0 && c > 0 && d === 0)) return 'utf-16le';
  if ((a === 0xfe && b === 0xff) || (a === 0 && b > 0 && c === 0 && d > 0)) return 'utf-16be';
  return undefined;
}

export const decoderFor = (bytes: Uint8Array, encoding?: string) => createDecoder(markedEncoding(bytes) ?? encoding);

/** macOS stores "é" as two code points and other systems as one; both must name the same class. */
export function cleanLabel(label: string, where: string): string {
  if (!label.includes('\ufffd')) return label.normalize('NFC');
  throw invalidData(
    `${where}: the label ${quote(label)} is not in UTF-8. Name its encoding with the \`encoding\` option, ` +
      'such as "windows-1252", "shift_jis", "gbk" or "ibm866".',
  );
}
