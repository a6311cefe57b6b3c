import { PROBE_KINDS } from '@podpath/snapshot/wire';
import { firstSummedHour, getCluster, readSummaries } from '@podpath/store';
import { z } from 'zod';
import { checkOrder, checkPast } from '../history/range.ts';
import { defineRoute } from '../http/route.ts';
import { clusterParams, timeInput, toTimestamp } from '../schemas/common.ts';
import { performanceSchema, untilQuery } from '../schemas/history.ts';

const DEFAULT_SPAN_MS = 7 * 86_400_000;

const get = defineRoute({
  id: 'getPerformance',
  method: 'get',
  path: '/v1/clusters/{cluster}/performance',
  summary: 'Show loss and latency by the hour, for each kind of probe',
  description: 'Oldest first. An hour appears a minute or two after it has ended, and one without reports never does.',
  permission: 'read',
  params: clusterParams,
  query: z.object({ from: timeInput.optional().describe('The default is a week before `to`.'), to: untilQuery }),
  response: performanceSchema,
  problems: ['time-not-kept'],
  async handle({ ctx, params, query }) {
    const cluster = await getCluster(ctx, params.cluster);
    const now = ctx.now();
    const { to = now, from = Math.max(0, to - DEFAULT_SPAN_MS) } = query;
    checkPast('to', to, now);
    checkOrder({ from, to }, { from: (await firstSummedHour(ctx, cluster)) ?? now, to: now });
    const hours = (await readSummaries(ctx, cluster, from, to)).flatMap(({ hour, kinds }) =>
      PROBE_KINDS.flatMap((kind) => {
        const [sent = 0, lost = 0, rttMicros = 0] = kinds[kind] ?? [];
        const latencyMs = sent > lost ? rttMicros / 1000 : null;
        return sent > 0 ? { hour: toTimestamp(hour), kind, sent, lost, lossRatio: lost / sent, latencyMs } : [];
      }),
    );
    return { from: toTimestamp(from), to: toTimestamp(to), hours };
  },
});

export const performanceRoutes = [get];
