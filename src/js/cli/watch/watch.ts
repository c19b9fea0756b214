// convlet train --watch: gives each browser that connects a frame channel of its own to the model.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { LabelledData } from '../../data/index.js';
import type { Model, Summary } from '../../index.js';
import { FrameSender } from '../../live/channel/sender.js';
import { packFrame } from '../../live/remote/pack.js';
import { type PackedFrame, type PictureFrame, toPacket } from '../../live/remote/packet.js';
import { type Probe, TRAINING_ENDED, type WatchCaption } from '../../live/remote/watch-messages.js';
import { coreOf, TrainingLog, type TrainingMetric } from '../../live/training-log.js';
import { TrainingSource } from '../../live/training-source.js';
import { note } from '../terminal.js';
import { chooseLayers, Scene } from './scene.js';
import { startServer } from './server.js';
import { parseViewerMessage } from './viewer-messages.js';

// More than a full buffer of the largest frames. Only a viewer that confirms frames without reading them reaches it.
const MOST_UNREAD_BYTES = 96 * 1024 * 1024;
const LAST_FRAME_MS = 1000;
const POLICY_VIOLATION = 1008;

type Sender = FrameSender<PictureFrame<WatchCaption>, Probe, TrainingMetric, PackedFrame<WatchCaption>>;

export interface Watch {
  address: string;
  /** Gives the viewers a moment to get the last state. */
  close(): Promise<void>;
}

/** Viewers choose their probes from `data`. */
export async function startWatch(model: Model, summary: Summary, data: LabelledData, port = 0): Promise<Watch> {
  const core = coreOf(model, 'watch: model');
  const log = new TrainingLog(core);
  const { names, omitted } = chooseLayers(summary);
  const senders = new Set<Sender>();

  function serve(socket: WebSocket): void {
    const source = new TrainingSource(core, log, names);
    let hasFailed = false;
    const sender: Sender = new FrameSender({
      source: new Scene(source, data, omitted),
      encode: packFrame,
      send: (message) =>
        socket.bufferedAmount > MOST_UNREAD_BYTES ? socket.terminate() : socket.send(toPacket(message)),
      onError(error) {
        if (!hasFailed) note(`The live view cannot make a frame: ${(error as Error).message}`);
        hasFailed = true;
      },
    });
    const unsubscribe = source.subscribe(() => sender.invalidate());
    senders.add(sender);
    socket.on('message', (bytes: Buffer, isBinary) => {
      const message = isBinary ? undefined : parseViewerMessage(bytes.toString());
      if (message) return sender.receive(message);
      sender.close();
      socket.close(POLICY_VIOLATION, 'That is no message of the viewer.');
    });
    socket.on('close', () => {
      unsubscribe();
      sender.close();
      senders.delete(sender);
    });
  }

  const server = await startServer(readFileSync(new URL('./watch.html', import.meta.url), 'utf8'), port, serve);
  return {
    address: server.address,
    async close() {
      const deadline = performance.now() + LAST_FRAME_MS;
      while (![...senders].every((sender) => sender.isUpToDate) && performance.now() < deadline) await sleep(10);
      for (const sender of senders) sender.finish();
      log.close();
      await server.close(TRAINING_ENDED);
    },
  };
}
