// The frame of a panel, and a list of named facts.
import type { ComponentChildren, JSX } from 'preact';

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
