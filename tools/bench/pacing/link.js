// One direction of a link with added delay and limited bandwidth. Like TCP, it keeps the order and drops nothing.

export function slowLink({ delayMs, bytesPerSecond = Infinity }, deliver) {
  const queue = [];
  let freeAt = 0;
  let isOpen = true;

  function wait() {
    const ms = queue[0].at - performance.now();
    if (ms >= 0.5) setTimeout(flush, Math.round(ms));
    else setImmediate(flush);
  }
  function flush() {
    if (!isOpen) return;
    const { message } = queue.shift();
    if (queue.length > 0) wait();
    deliver(message);
  }
  return {
    /** `message` is bytes or text. */
    send(message) {
      freeAt = Math.max(freeAt, performance.now()) + (1000 * message.length) / bytesPerSecond;
      if (queue.push({ message, at: freeAt + delayMs }) === 1) wait();
    },
    close: () => (isOpen = false),
  };
}
