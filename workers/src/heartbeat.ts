import type { Handler } from '@podpath/queue';
import { ingestUpSince } from '@podpath/store';
import type { WorkerServices } from './services.ts';

const LONGEST_LAG_MS = 120_000;
const TIME_LIMIT_MS = 10_000;

/** Why a fault in a cluster would not reach anyone now, if it would not. */
async function findObstacle({ db, now }: WorkerServices, handlers: Handler[]): Promise<string | undefined> {
  const at = now();
  if ((await ingestUpSince(db, at)) === at) return 'no API process is taking reports';
  for (const handler of handlers) {
    const [oldest] = await handler.due(1);
    if (oldest && at - oldest.dueAt > LONGEST_LAG_MS) return `${handler.kind} is minutes behind`;
  }
  return undefined;
}

/** Calls PODPATH_HEARTBEAT_URL if the whole service is working, so that an outside monitor notices when it is not. */
export async function sendHeartbeat(services: WorkerServices, handlers: Handler[]): Promise<void> {
  const { settings, log } = services;
  if (!settings.heartbeatUrl) return;
  try {
    const obstacle = await findObstacle(services, handlers);
    if (obstacle) return log.warn({ obstacle }, 'heartbeat withheld');
    const response = await fetch(settings.heartbeatUrl, { signal: AbortSignal.timeout(TIME_LIMIT_MS) });
    await response.body?.cancel();
    if (!response.ok) log.warn({ status: response.status }, 'heartbeat refused');
  } catch (error) {
    // The URL is a secret, and fetch's own errors may quote it.
    log.warn({ code: ((error as Error).cause as { code?: string } | undefined)?.code }, 'heartbeat failed');
  }
}
