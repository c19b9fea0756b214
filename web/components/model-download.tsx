// The trained model as a file: whole, or made small with what that costs.
import type { QuantizationReport } from 'convlet';
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { project } from '../project/current.js';
import { type Kind, learntModelOf, newId } from '../project/project.js';
import { useStore } from '../state/store.js';
import { download } from './download.js';
import { Button } from './fields.js';
import { numberText } from './score-names.js';
import { byteSize, counted, percent } from './wording.js';

/** The name that the snippets read. */
const FILE_NAME = 'model.onnx';

async function downloadWhole(): Promise<void> {
  const { exportModel } = await import('../exporting/model.js');
  download(await exportModel(project.value), FILE_NAME);
}

function describe({ bytes, score }: QuantizationReport, kind: Kind): string {
  const size = `${byteSize(bytes.after)} in place of ${byteSize(bytes.before)}.`;
  if (!score) return `${size} No samples were kept for scoring, so it is not known how well it does.`;
  const [before, after] = [score.before, score.after].map((value) =>
    score.name === 'loss' ? numberText(value) : percent(value, 1),
  );
  const measure = score.name === 'loss' ? 'its loss is' : kind === 'tags' ? 'its tags are right for' : 'it scores';
  return `${size} On ${counted(score.samples, 'sample')} ${measure} ${after}, against ${before}.`;
}

/** It is mounted anew for each model, so that a small copy never outlives the one that it was made of. */
function SmallModel(): JSX.Element {
  const [work, setWork] = useState<AbortController | null>(null);
  const [fraction, setFraction] = useState(0);
  const [small, setSmall] = useState<{ file: Blob; report: QuantizationReport } | null>(null);
  useEffect(() => () => work?.abort(), [work]);
  async function make(): Promise<void> {
    const own = new AbortController();
    setWork(own);
    setFraction(0);
    try {
      const { exportSmallModel } = await import('../exporting/model.js');
      setSmall(
        await exportSmallModel(project.value, { signal: own.signal, onProgress: (done) => setFraction(done.fraction) }),
      );
    } finally {
      setWork((latest) => (latest === own ? null : latest));
    }
  }
  if (small) {
    return (
      <>
        <Button action={() => download(small.file, FILE_NAME)}>Download the small model</Button>
        <p class="note whole-row" id="small-model" role="status">
          {describe(small.report, project.value.kind)}
        </p>
      </>
    );
  }
  if (!work) return <Button action={make}>Make it smaller</Button>;
  return (
    <>
      <progress aria-label="Small model made" value={fraction} />
      <Button action={() => setWork(null)}>Stop</Button>
    </>
  );
}

export function ModelDownload(): JSX.Element {
  const state = useStore(project);
  const file = learntModelOf(state);
  const key = useMemo(newId, [file, state.classes]);
  return (
    <>
      <h3>The model</h3>
      <p class="note">
        One ONNX file, with the names of the classes. It takes images as they are. In 8-bit integers it has about a
        quarter of the size.
      </p>
      <div class="row">
        <Button class="strong" disabled={!file} action={downloadWhole}>
          Download the model
        </Button>
        {file && <SmallModel key={key} />}
      </div>
    </>
  );
}
