// A photo and what a tool made of it, with a slider between the two.
import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';

function useAddress(file: Blob | undefined): string | undefined {
  const address = useMemo(() => file && URL.createObjectURL(file), [file]);
  useEffect(() => () => address && URL.revokeObjectURL(address), [address]);
  return address;
}

export function Comparison({
  before,
  after,
  start,
}: {
  before: Blob;
  after: Blob | undefined;
  start: number;
}): JSX.Element {
  const [original, result] = [useAddress(before), useAddress(after)];
  const [split, setSplit] = useState(start);
  return (
    <div class="stack">
      <div class="comparison" style={{ '--split': `${result ? split : 100}%` }}>
        <img class="before" src={original} alt="The original" decoding="async" />
        {result && <img class="after" src={result} alt="The result" decoding="async" />}
      </div>
      {result && (
        <label class="field">
          <span>Before and after</span>
          <input type="range" value={split} onInput={(event) => setSplit(event.currentTarget.valueAsNumber)} />
        </label>
      )}
    </div>
  );
}
