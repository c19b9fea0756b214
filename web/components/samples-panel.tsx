// Some images that the network never learns from, with what it takes them for.
import type { Prediction } from 'convlet';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { SIDE, type Sample } from '../state/fashion-mnist.js';
import { percent } from './wording.js';

function Picture({ pixels, label }: Sample): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    // Dark on light, as the clothes were photographed; the data set stores negatives.
    const image = new ImageData(SIDE, SIDE);
    pixels.forEach((grey, index) => (image.data[4 * index + 3] = grey));
    canvas.current?.getContext('2d')?.putImageData(image, 0, 0);
  }, [pixels]);
  return <canvas ref={canvas} width={SIDE} height={SIDE} role="img" aria-label={label} />;
}

function Card({ sample, guess }: { sample: Sample; guess: Prediction | undefined }): JSX.Element {
  const verdict = guess && (guess.label === sample.label ? 'right' : 'wrong');
  return (
    <li class={verdict}>
      <Picture {...sample} />
      <span class="name">{guess?.label ?? sample.label}</span>
      <span class="note">{guess && (verdict === 'right' ? `✓ ${percent(guess.probability)}` : sample.label)}</span>
    </li>
  );
}

export function SamplesPanel({ samples, predictions }: { samples: Sample[]; predictions: Prediction[] }): JSX.Element {
  return (
    <section class="panel samples" aria-labelledby="samples-title">
      <h2 id="samples-title">Photos it has not learnt from</h2>
      <p class="note">
        {predictions.length > 0
          ? 'Its guess for each, with how sure it is, or with the right answer where it is wrong.'
          : 'These are their true names. Its guesses appear after the first epoch.'}
      </p>
      <ul>
        {samples.map((sample, index) => (
          <Card key={index} sample={sample} guess={predictions[index]} />
        ))}
      </ul>
    </section>
  );
}
