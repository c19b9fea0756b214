// Hooks that tie a component to something outside Preact.
import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { showError } from '../state/notices.js';

/** What `work` gives for the present `inputs`. Undefined until then, so a result never outlives its inputs. */
export function useResult<T>(work: () => Promise<T> | undefined, inputs: unknown[]): T | undefined {
  const ticket = useMemo(() => ({}), inputs);
  const [result, setResult] = useState<{ ticket: object; value: T } | null>(null);
  useEffect(() => {
    let isCurrent = true;
    work()?.then(
      (value) => isCurrent && setResult({ ticket, value }),
      (error: unknown) => isCurrent && showError(error),
    );
    return () => void (isCurrent = false);
  }, [ticket]);
  return result?.ticket === ticket ? result.value : undefined;
}

export function useObjectUrl(file: Blob): string {
  const url = useMemo(() => URL.createObjectURL(file), [file]);
  useLayoutEffect(() => () => URL.revokeObjectURL(url), [url]);
  return url;
}

/** The inner size of the element that gets the reference. */
export function useElementSize(): [RefObject<HTMLDivElement | null>, { width: number; height: number }] {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(
      ([
        {
          contentRect: { width, height },
        },
      ]) => setSize({ width, height }),
    );
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return [element, size];
}
