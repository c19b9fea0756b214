// A pretrained backbone's size and credit, and the ways to get it.
import type { JSX } from 'preact';
import {
  backboneFiles,
  BACKBONE_TITLES,
  cancelDownload,
  getBackbone,
  hasBackbone,
  keepBackbone,
  pinOf,
  type PretrainedName,
  requirePublished,
} from '../learning/backbones.js';
import { offerFiles } from '../importing/import.js';
import { takeSqueezeNet } from '../learning/network.js';
import { useStore } from '../state/store.js';
import { Button, DropZone, FileButton } from './fields.js';
import { useResult } from './hooks.js';
import { byteSize } from './wording.js';

/** Anything else that is dropped here is meant as samples. */
const MODEL_FILE = /\.(onnx|safetensors)$/i;

async function take(name: PretrainedName, [file]: File[]): Promise<void> {
  if (name === 'squeezenet') return takeSqueezeNet(file);
  await requirePublished(name, file);
  await keepBackbone(name, file);
}

export function BackboneOffer({ name }: { name: PretrainedName }): JSX.Element | null {
  const { present, download } = useStore(backboneFiles);
  const facts = useResult(
    async () => ({ ...(await pinOf(name)), isHere: await hasBackbone(name) }),
    [name, present[name]],
  );
  if (!facts) return null;
  const { credit, license, bytes, url, isHere } = facts;
  const title = BACKBONE_TITLES[name];
  const creditLine = <p class="note credit">{`${credit}. ${license}.`}</p>;
  if (isHere) {
    return (
      <>
        <p id="backbone">{title} is on this device.</p>
        {creditLine}
      </>
    );
  }
  const onFiles = (files: File[]) => take(name, files);
  const onDrop = (files: File[]) =>
    (files.length === 1 && MODEL_FILE.test(files[0].name) ? onFiles : offerFiles)(files);
  return (
    <>
      <DropZone onFiles={onDrop}>
        <p id="backbone">
          {title} is a download of {byteSize(bytes)}
        </p>
        <p class="note">
          It comes from{' '}
          <a href={url} target="_blank" rel="noreferrer">
            {new URL(url).hostname}
          </a>
          , once. None of your photos goes there.
        </p>
        {download?.name === name ? (
          <div class="row">
            <progress aria-label={`${title} downloaded`} value={download.loaded} max={download.total} />
            <span class="note">{byteSize(download.loaded)}</span>
            <Button action={cancelDownload}>Cancel the download</Button>
          </div>
        ) : (
          <div class="row">
            <Button class="strong" action={() => getBackbone(name)}>
              Download {title}
            </Button>
            <FileButton label="Choose its file" onFiles={onFiles} />
          </div>
        )}
      </DropZone>
      {creditLine}
    </>
  );
}
