// The files of a drop, with those inside folders named by their paths.

async function collect(entry: FileSystemEntry, files: File[]): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return void files.push(new File([file], entry.fullPath.slice(1), { type: file.type }));
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return;
    for (const inner of entries) await collectOrName(inner, files);
  }
}

/** What the browser cannot open, such as a broken link, becomes an empty file, so that it is reported by name. */
const collectOrName = (entry: FileSystemEntry, files: File[]): Promise<unknown> =>
  collect(entry, files).catch(() => files.push(new File([], entry.fullPath.slice(1))));

/** Must be called during the event. */
export async function droppedFiles(transfer: DataTransfer): Promise<File[]> {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some(({ isDirectory }) => isDirectory)) return [...transfer.files];
  const files: File[] = [];
  for (const entry of entries) await collectOrName(entry, files);
  return files;
}
