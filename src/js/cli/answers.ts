// Answers a question about each of several images. One that cannot be read is reported, and the others go on.
import { blamesFile } from '../data/image-decoding.js';
import type { Prediction } from '../index.js';
import { EXIT } from './failure.js';
import { percent } from './format.js';
import { note, print, printJson } from './terminal.js';

export const predictionsText = ({ predictions }: { predictions: Prediction[] }): string =>
  predictions.map(({ label, probability }) => `${label} ${percent(probability)}`).join(', ');

export async function answerEach<Answer extends object>(
  images: string[],
  { json }: { json?: boolean },
  ask: (image: string) => Promise<Answer>,
  text: (answer: Answer) => string,
): Promise<void> {
  const results: object[] = [];
  for (const image of images) {
    try {
      const answer = await ask(image);
      results.push({ image, ...answer });
      if (!json) print(`${image}: ${text(answer)}`);
    } catch (error) {
      if (!blamesFile(error)) throw error;
      results.push({ image, error: { code: error.code, message: error.message } });
      note(`error: ${error.message}`);
      process.exitCode = EXIT.failure;
    }
  }
  if (json) printJson(results);
}
