// The frame of a panel, and the named figures and facts that panels show.
import type { ComponentChildren, JSX } from 'preact';
import { NO_FIGURE } from './wording.js';

interface Props {
  id: string;
  title: string;
  step?: number;
  note?: string;
  children: ComponentChildren;
}

export function Panel({ id, title, step, note, children }: Props): JSX.Element {
  return (
    <section class={`panel ${id}`} id={id} aria-labelledby={`${id}-title`}>
      <div>
        <h2 id={`${id}-title`}>
          {step && <span class="step">{step}</span>} {title}
        </h2>
        {note && <p class="note">{note}</p>}
      </div>
      {children}
    </section>
  );
}

export function Figure({ id, label, value }: { id: string; label: string; value: string | undefined }): JSX.Element {
  return (
    <div class="figure">
      <label for={id}>{label}</label>
      {/* A screen reader would otherwise read out ten figures a second. */}
      <output id={id} aria-label={label} aria-live="off" class={value ? undefined : 'unmeasured'}>
        {value ?? NO_FIGURE}
      </output>
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, string> }): JSX.Element {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
