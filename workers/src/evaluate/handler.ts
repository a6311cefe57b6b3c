import { type Handler, type Job, watchSlowdown } from '@podpath/queue';
import {
  claimEvaluation,
  commitEvaluation,
  dueEvaluations,
  endFrozenSessions,
  holdLeaseFor,
  LEASE_MS,
} from '@podpath/store';
import type { WorkerServices } from '../services.ts';
import { evaluateNext } from './judge.ts';

/** A lease that has run out is no use while its frozen holder still locks the row. */
const FREE_LOCKS_EVERY_MS = 2000;

/** Enough to keep the processor busy while others wait for the database. */
const CONCURRENCY = 4;

/** A fault's first reports come in a burst. Without this gap, every one or two of them would get an evaluation. */
const CONFIRMING_GAP_MS = 400;

/**
 * When the API is short of cores, confirmations wait for its reports and pile up. Looking at each as often as usual
 * would take yet more from the API. So a worker that is slowed this much gives them one gap each, in turn.
 */
const STARVED = { slowdown: 2.5, longestGapMs: 5000 };

const RETRY_AFTER_FAILURE_MS = 5000;

/** If the cluster is being kept for the worker that has it in memory, tells that worker. */
async function passOn(services: WorkerServices, clusterId: string, job: Job): Promise<undefined> {
  const [due] = job.workerId ? await dueEvaluations(services, 1, { clusterId }) : [];
  if (due?.workerId && due.workerId !== job.workerId)
    job.wake('evaluate', clusterId, { workerId: due.workerId, isUrgent: due.isUrgent });
}

export function evaluateHandler(services: WorkerServices, slowdown = watchSlowdown()): Handler {
  /** When each cluster that has a failure to confirm was last judged here. */
  const confirming = new Map<string, number>();
  const gapMs = (): number =>
    Math.min(CONFIRMING_GAP_MS * (slowdown() < STARVED.slowdown ? 1 : confirming.size), STARVED.longestGapMs);
  let freedAt = 0;
  return {
    kind: 'evaluate',
    concurrency: CONCURRENCY,
    async due(limit) {
      if (services.settings.databaseUrl && services.now() - freedAt >= FREE_LOCKS_EVERY_MS) {
        freedAt = services.now();
        await endFrozenSessions(services.db);
      }
      const due = await dueEvaluations(services, limit);
      // In a backlog this long, a new failure would not be among the longest due.
      return due.length < limit ? due : [...due, ...(await dueEvaluations(services, limit, { urgent: true }))];
    },
    isUrgent: (clusterId) => confirming.has(clusterId),
    async run(clusterId, job) {
      const judgedAt = confirming.get(clusterId) ?? Number.NEGATIVE_INFINITY;
      const gap = gapMs();
      // The absolute value, so that a clock which is set back cannot hold a cluster up.
      if (job.workerId && Math.abs(services.now() - judgedAt) < gap) return judgedAt + gap;
      const lease = await claimEvaluation(services, clusterId, job.workerId);
      confirming.delete(clusterId);
      if (!lease) return passOn(services, clusterId, job);
      // A renewal that fails only lets the lease lapse sooner, and the commit is fenced.
      const renewal = setInterval(() => holdLeaseFor(lease, LEASE_MS).catch(() => {}), LEASE_MS / 4);
      try {
        const outcome = await evaluateNext(lease, services.states);
        for (const { rule, error } of outcome.judgement?.ruleFailures ?? []) {
          services.metrics.ruleFailures.inc({ rule });
          services.log.error({ rule, clusterId, err: error }, 'a rule failed, and is listed as not checked');
        }
        const nextDueAt = await commitEvaluation(lease, outcome);
        if (outcome.judgement?.isConfirming) confirming.set(clusterId, outcome.judgement.at);
        if (outcome.judgement?.transitions.length || outcome.revisedBlame?.length)
          job.wake('notify', lease.cluster.orgId);
        return nextDueAt;
      } catch (error) {
        await holdLeaseFor(lease, RETRY_AFTER_FAILURE_MS).catch(() => {});
        throw error;
      } finally {
        clearInterval(renewal);
      }
    },
  };
}
