// Takes files that are dropped anywhere on the page: a photo for the tool, or a model for the check.
import { useEffect, useState } from 'preact/hooks';
import { droppedFiles } from '../samples/dropped.js';
import { attempt } from '../state/notices.js';
import { checkModel } from './checking.js';
import { photoAmong } from './file-kinds.js';
import { takePhoto } from './workbench.js';

async function take({ dataTransfer, target }: DragEvent): Promise<void> {
  const check = document.getElementById('model-check')!;
  const files = await droppedFiles(dataTransfer!);
  if (files.length === 0) return;
  const project = files.find(({ name }) => name.endsWith('.convlet'));
  if (project) throw new Error(`${project.name} is a project. Drop it on the Studio to open it.`);
  const photo = photoAmong(files, target instanceof Node && check.contains(target));
  (photo ? document.getElementById('photo') : check)?.scrollIntoView({ block: 'nearest' });
  await (photo ? takePhoto(photo) : checkModel(files));
}

/** Listens for as long as the component is on the page. Returns whether files are being dragged over it. */
export function useDrops(): boolean {
  const [isOver, setOver] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener('dragover', (event) => setOver(event.dataTransfer!.types.includes('Files')), { signal });
    addEventListener('dragleave', () => setOver(false), { signal });
    function drop(event: DragEvent): void {
      setOver(false);
      attempt(() => take(event));
    }
    addEventListener('drop', drop, { signal });
    return () => listening.abort();
  }, []);
  return isOver;
}
