import { z } from 'zod';
import { labels, timeInput, timestamp } from './common.ts';
import { probeKind, severity, status, upgradeSchema } from './findings.ts';

const names = z.array(z.string());

export const untilQuery = timeInput.optional().describe('The default is now.');
export const nodeQuery = z.string().min(1).max(253).optional().describe("Only this node's.");

const difference = z.object({
  node: z.string().optional(),
  fact: z.string().describe('The kind of state that changed, such as `routes`.'),
  text: z.string(),
});

export const changeSchema = difference
  .extend({ at: timestamp, status: status.optional().describe('Where `fact` is `health`: the status from then on.') })
  .meta({ id: 'Change' });

export const diffSchema = z
  .object({
    from: timestamp,
    to: timestamp,
    changes: z.array(difference),
    omitted: z.int().describe('How many more there are. Name a node to see its own.'),
  })
  .meta({ id: 'Diff' });

export const gateSchema = z
  .object({
    verdict: z.enum(['clean', 'regressed', 'cannot-tell']),
    reason: z.string(),
    pending: z.boolean().describe('Whether asking again soon may give another answer.'),
    waitingFor: names.describe('The nodes whose probe results are awaited.'),
    upgrades: z.array(upgradeSchema).describe('The upgrades that have a change since the given time.'),
  })
  .meta({ id: 'Gate' });

export const replaySchema = z
  .object({
    id: z.uuid(),
    status: z.enum(['queued', 'running', 'done', 'failed']),
    from: timestamp,
    to: timestamp,
    rule: z.string().nullable().describe('Only this rule is reported.'),
    progress: z.object({ done: z.int(), total: z.int() }).describe('In moments at which the state changed.'),
    findings: z.array(
      z.object({
        rule: z.string(),
        severity,
        nodes: names,
        summary: z.string(),
        startedAt: timestamp,
        endedAt: timestamp.nullable().describe('Null if it still held at the last moment replayed.'),
      }),
    ),
    error: z.string().nullable(),
    createdAt: timestamp,
    finishedAt: timestamp.nullable(),
  })
  .meta({ id: 'Replay' });

const clusterIdentity = z.object({ id: z.uuid(), name: z.string(), labels });

export const riskSchema = z
  .object({
    cluster: clusterIdentity.describe('The cluster that has not had the upgrade yet.'),
    nodes: names.describe('Its nodes that still run what the other cluster came from.'),
    summary: z.string(),
    preconditions: z.array(z.string()).describe('What the two clusters have in common.'),
    regressedCluster: clusterIdentity,
    upgrade: upgradeSchema,
    rules: names.describe('What the upgrade broke there.'),
  })
  .meta({ id: 'Risk' });

export const performanceSchema = z
  .object({
    from: timestamp,
    to: timestamp,
    hours: z.array(
      z.object({
        hour: timestamp,
        kind: probeKind,
        sent: z.int(),
        lost: z.int(),
        lossRatio: z.number(),
        latencyMs: z.number().nullable().describe('The mean round trip. Null if every probe was lost.'),
      }),
    ),
  })
  .meta({ id: 'Performance' });

export type Change = z.infer<typeof changeSchema>;
export type Diff = z.infer<typeof diffSchema>;
export type Gate = z.infer<typeof gateSchema>;
export type Performance = z.infer<typeof performanceSchema>;
export type Replay = z.infer<typeof replaySchema>;
export type Risk = z.infer<typeof riskSchema>;
