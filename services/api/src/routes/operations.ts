import { statfs } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { VERSION } from '@podpath/snapshot/wire';
import { dueEvaluations, isReachable } from '@podpath/store';
import { z } from 'zod';
import { diskFull, Problem } from '../http/problem.ts';
import { defineRoute } from '../http/route.ts';
import type { Services } from '../services.ts';

/** Within a Kubernetes probe's patience, if that is set to 3 s. */
const DATABASE_PATIENCE_MS = 2000;

const LEAST_FREE_BYTES = 1_000_000;

/** A database on a full disk still answers a query that only reads. Postgres's own disk is out of our sight. */
async function isOwnDiskFull({ databaseUrl, dataDir }: Services['settings']): Promise<boolean> {
  const disk = databaseUrl ? undefined : await statfs(dataDir).catch(() => undefined);
  return disk !== undefined && disk.bavail * disk.bsize < LEAST_FREE_BYTES;
}

const live = defineRoute({
  id: 'getLiveness',
  method: 'get',
  path: '/healthz',
  summary: 'Say that the process is running',
  permission: 'public',
  response: z.object({ status: z.literal('ok'), version: z.string() }),
  handle: async () => ({ status: 'ok' as const, version: VERSION }),
});

const ready = defineRoute({
  id: 'getReadiness',
  method: 'get',
  path: '/readyz',
  summary: 'Say whether the process can do its work',
  description:
    'Without the database it cannot. Without Redis, or when overloaded, it can, more slowly, and says `degraded`.',
  permission: 'public',
  response: z.object({ status: z.enum(['ok', 'degraded']), checks: z.record(z.string(), z.boolean()) }),
  problems: ['unavailable'],
  async handle({ services }) {
    const database = await Promise.race([isReachable(services.db), sleep(DATABASE_PATIENCE_MS, false, { ref: false })]);
    const checks = { database, ...services.checks?.(), ...(services.load?.isOverloaded && { capacity: false }) };
    if (await isOwnDiskFull(services.settings)) throw diskFull({ checks: { ...checks, disk: false } });
    if (!database) throw new Problem('unavailable', 'The database is not answering.', { checks, retryAfterSeconds: 3 });
    return { status: Object.values(checks).every(Boolean) ? ('ok' as const) : ('degraded' as const), checks };
  },
});

const ownMetrics = defineRoute({
  id: 'getServiceMetrics',
  method: 'get',
  path: '/metrics',
  summary: "Read this process's own Prometheus metrics",
  permission: 'operator',
  response: z.string(),
  contentType: 'text/plain',
  async handle({ services, http }) {
    const { registry, queueLag } = services.metrics;
    // From the database, so that it shows even when no worker is left to measure it.
    const [oldest] = await dueEvaluations(services, 1).catch(() => [{ dueAt: Number.NaN }]);
    queueLag.set({ kind: 'evaluate' }, oldest ? (services.now() - oldest.dueAt) / 1000 : 0);
    return http.body(await registry.metrics(), 200, { 'content-type': registry.contentType });
  },
});

export const operationRoutes = [live, ready, ownMetrics];
