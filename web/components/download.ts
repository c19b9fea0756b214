// Hands a file or some text to the user.

const LIFETIME_MS = 60_000;

export function download(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), LIFETIME_MS);
}

export async function copyText(text: string): Promise<void> {
  if (!navigator.clipboard) throw new Error('Browsers offer the clipboard only to a page on HTTPS or localhost.');
  await navigator.clipboard.writeText(text);
}
