import type { Logger } from './logger.ts';

/** Inside the 30 s that Kubernetes gives a pod. Whatever is cut short is still in the outbox. */
const SHUTDOWN_LIMIT_MS = 20_000;

/** Resolves at the first SIGTERM or SIGINT. A second one, or a shutdown that overruns, ends the process. */
export function shutdownRequested(log: Logger): Promise<void> {
  return new Promise((resolve) => {
    let requestedAt: number | undefined;
    const onSignal = (signal: string): void => {
      // Under npm, one Ctrl-C arrives twice: from the terminal, and passed on by npm.
      if (requestedAt !== undefined && Date.now() - requestedAt > 1000) process.exit(1);
      if (requestedAt !== undefined) return;
      requestedAt = Date.now();
      log.info({ signal }, 'shutting down');
      setTimeout(() => {
        log.error('shutdown took too long');
        process.exit(1);
      }, SHUTDOWN_LIMIT_MS).unref();
      resolve();
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });
}
