// Draws an SVG image. Browsers do that only through an image element, and so only on a page's thread.
import { ConvletError } from '../errors.js';
import { checkImageSize } from './limit.js';

/** Also for an element of which no bitmap can be made directly: one whose SVG file states no size. */
export function drawElement(element: HTMLImageElement): HTMLCanvasElement {
  const { naturalWidth: width, naturalHeight: height } = element;
  checkImageSize(width, height);
  const canvas = Object.assign(document.createElement('canvas'), { width, height });
  canvas.getContext('2d')?.drawImage(element, 0, 0, width, height);
  return canvas;
}

/** A file that states no size gets that of its `viewBox`, as under Node. */
function withSize(text: string): string {
  const parsed = new DOMParser().parseFromString(text, 'image/svg+xml');
  const root = parsed.documentElement;
  if (!(root instanceof SVGSVGElement) || parsed.querySelector('parsererror')) {
    throw new ConvletError('INVALID_DATA', 'The file is a damaged or incomplete SVG image.');
  }
  const sides = ['width', 'height'] as const;
  const box = root.viewBox.baseVal;
  if (box?.width && !sides.some((side) => /\d[a-z]*\s*$/i.test(root.getAttribute(side) ?? ''))) {
    for (const side of sides) root.setAttribute(side, String(Math.round(box[side])));
  }
  return new XMLSerializer().serializeToString(root);
}

export async function drawSvgFile(file: Blob): Promise<HTMLCanvasElement> {
  if (typeof document === 'undefined') {
    throw new ConvletError(
      'INVALID_DATA',
      'A worker cannot draw an SVG image. Read it on the page, or convert it to PNG.',
    );
  }
  const element = new Image();
  element.src = URL.createObjectURL(new Blob([withSize(await file.text())], { type: 'image/svg+xml' }));
  try {
    await element.decode().catch((cause: unknown) => {
      const advice = 'If the page has a Content Security Policy, add `img-src blob:`';
      throw new ConvletError('INVALID_DATA', `The browser did not draw the SVG image. ${advice}.`, { cause });
    });
    return drawElement(element);
  } finally {
    URL.revokeObjectURL(element.src);
  }
}
