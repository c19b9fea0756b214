// The page's entry: opens the latest project, draws the page, times the back ends, and then keeps a copy for offline.
import { render } from 'preact';
import { App } from './app.js';
import { importing } from './importing/import.js';
import { watchDevice } from './learning/device.js';
import { hasUnsavedWork, onOpen, openLatest } from './project/current.js';
import { ensureBundledData } from './samples/fashion-mnist.js';
import { showError } from './state/notices.js';
import './styles/index.css';

onOpen(() => void ensureBundledData().catch(showError));
addEventListener('beforeunload', (event) => {
  if (hasUnsavedWork() || importing.value.stage?.name === 'adding') event.preventDefault();
});
// A file that is dropped outside a drop zone must not replace the page.
for (const type of ['dragover', 'drop']) addEventListener(type, (event) => event.preventDefault());

async function start(): Promise<void> {
  await openLatest();
  render(<App />, document.getElementById('app')!);
  await watchDevice().catch(showError);
  // Where service workers are forbidden, the page works all the same while it is online.
  await navigator.serviceWorker?.register('offline-worker.js').catch(() => undefined);
}

start().catch(showError);
