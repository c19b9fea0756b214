// Answers a question about each of several images. One that cannot be read is reported, and the others go on.
import { ConvletError, type ErrorCode, type Prediction } from '../index.js';
import { EXIT } from './failure.js';
import { percent } from './format.js';
import { note, print, printJson } from './terminal.js';

const IMAGE_FAULTS: ErrorCode[] = ['INVALID_DATA', 'IO_ERROR', 'LIMIT_EXCEEDED'];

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
      if (!(error instanceof ConvletError) || !IMAGE_FAULTS.includes(error.code)) throw error;
      results.push({ image, error: { code: error.code, message: error.message } });
      note(`error: ${error.message}`);
      process.exitCode = EXIT.failure;
    }
  }
  if (json) printJson(results);
}
