import { createLogger, type Logger } from './logger.ts';
import { createMetrics, type Metrics } from './metrics.ts';
import { createSecretBox, type SecretBox } from './secrets.ts';
import type { Settings } from './settings.ts';

/** What an entry point makes once, and passes down. */
export interface Runtime {
  settings: Settings;
  log: Logger;
  metrics: Metrics;
  secrets: SecretBox;
  /** Unix milliseconds. */
  now: () => number;
}

export function createRuntime(settings: Settings): Runtime {
  return {
    settings,
    log: createLogger(settings.logLevel),
    metrics: createMetrics(),
    secrets: createSecretBox(settings.encryptionKeys),
    now: Date.now,
  };
}
