// What a file's name tells: whether it is an image, or only something that a system left beside the images.
import { type Entry, fileName } from './entry.js';

const IMAGE_NAME = /\.(a?png|p?jpe?g|jpe|jf?if|jfi|pjp|gif|webp|bmp|dib|tiff?|avif|hei[cf]|hif|svg|jxl|jp2|p[bgnp]m)$/i;

const CLUTTER = [
  // Hidden files and folders, locks and backups.
  /^\.|^~\$|~$|\.(tmp|bak)$|^__pycache__$/i,
  // macOS, Linux and network drives. A folder's icon file ends in a carriage return, which code page 437 shows as ♪.
  /^(__MACOSX|Icon[\r\uf00d♪]|lost\+found|@eaDir|@__thumb|@Recycle|@Recently-Snapshot|#recycle|#snapshot)$/i,
  // Windows.
  /^((eh)?thumbs(_vista)?\.db|\$RECYCLE\.BIN|RECYCLER|System Volume Information)$|\.(ini|lnk|url)$/i,
  // NTFS streams, which become files when they are copied elsewhere. WSL writes their colon as U+F03A.
  /Zone\.Identifier([:\uf03a]\$DATA)?$/i,
  /\.\w+[:\uf03a](com\.\w+\.|AFP_|ms-properties|OECustomProperty|SmartScreen|encryptable|sec\.endpointdlp|mshield)/i,
  // The edits, thumbnails and catalogues of cameras and photo programs.
  /\.(aae|xmp|thm|pp3|dop|on1|ctg|jbf)$|^(ZbThumbnail\.info|digikam\d*\.db)$/i,
];

/** The video of a Live Photo, or the raw file that a camera saves with a JPEG. */
const COMPANION_NAME = /\.(mov|mp4|mp|dng|cr[23w]|nef|nrw|arw|orf|raf|rw2|pef|srw)$/i;

export const isImageName = (name: string): boolean => IMAGE_NAME.test(name);

/** What operating systems, cameras and editors leave in folders. */
export const isClutter = (name: string): boolean => CLUTTER.some((pattern) => pattern.test(name));

export const withoutExtension = (name: string): string => name.replace(/\.[^./]*$/, '');

/** Leaves out the files that only accompany an image of the same name. */
export function withoutCompanions(entries: Entry[]): Entry[] {
  const stemOf = ({ path }: Entry) => withoutExtension(path.join('/'));
  const images = new Set(entries.filter((entry) => isImageName(fileName(entry))).map(stemOf));
  return entries.filter((entry) => !(COMPANION_NAME.test(fileName(entry)) && images.has(stemOf(entry))));
}
