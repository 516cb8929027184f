/** Resolves on the first request to stop. A second one ends the process at once. */
export const untilSignal = () => new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));

const exit = () => process.exit(130);

/**
 * Has Ctrl-C remove the scratch folder, which Node's own handling would skip. Returns false if the command has a handler
 * of its own, as the demo has: that must clean up first.
 */
export function exitOnInterrupt(): boolean {
  if (!process.listenerCount('SIGINT')) process.on('SIGINT', exit);
  return process.listeners('SIGINT').includes(exit);
}
