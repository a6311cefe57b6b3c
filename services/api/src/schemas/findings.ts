// The engine's public shapes, for the OpenAPI document. The compiler holds them to the engine's types.
import type { Finding, NotChecked, StateChange, Upgrade } from '@podpath/engine';
import { PROBE_KINDS } from '@podpath/snapshot/wire';
import { z } from 'zod';
import { timestamp } from './common.ts';

const names = z.array(z.string());

export const status = z.enum(['healthy', 'degraded', 'broken', 'unknown']);
export const severity = z.enum(['critical', 'warning', 'info']);
export const probeKind = z.enum(PROBE_KINDS);
export const ipFamily = z.literal([4, 6]);
export const component = z.enum(['kubelet', 'kernel', 'os', 'runtime', 'cni', 'kube-proxy', 'dns']);

const fixStep = z.object({
  purpose: z.enum(['now', 'lasting', 'investigate']),
  title: z.string(),
  runOn: z.enum(['kubectl', 'nodes', 'elsewhere']),
  nodes: names.optional(),
  commands: z.array(z.string()),
  disruption: z.string(),
  verify: z.string(),
  undo: z.array(z.string()).optional(),
  alternative: z
    .literal(true)
    .optional()
    .describe('Do this instead of the step before it. Steps with one title, split by node, count as one step.'),
});

export const findingSchema: z.ZodType<Finding> = z
  .object({
    rule: z.string(),
    severity,
    confidence: z.enum(['confirmed', 'likely', 'possible']),
    nodes: names.describe('Whose setting or link is at fault, not everyone who suffers.'),
    summary: z.string(),
    impact: z.object({
      summary: z.string(),
      nodes: names,
      failingPaths: z.int(),
      examples: z.array(z.object({ kind: probeKind, from: z.string(), to: z.string().optional(), family: ipFamily })),
    }),
    evidence: z.array(z.object({ text: z.string(), node: z.string().optional() })),
    toConfirm: z.string().optional(),
    fix: z.array(fixStep),
    docs: z.string().describe("The rule's page, relative to the service's address."),
    accepted: z
      .object({ id: z.uuid(), name: z.string(), reason: z.string(), owner: z.string(), endsAt: timestamp.nullable() })
      .optional()
      .describe(
        'The exception that accepts it. It then opens no incident, and counts for neither status, metrics nor gate.',
      ),
  })
  .meta({ id: 'Finding' });

export const notCheckedSchema: z.ZodType<NotChecked> = z
  .object({ what: z.string(), nodes: names, reason: z.string(), collect: z.string() })
  .meta({ id: 'NotChecked' });

export const upgradeSchema: z.ZodType<Upgrade> = z
  .object({
    id: z.string(),
    changes: z.array(z.object({ component, from: z.string(), to: z.string() })),
    nodes: names,
    startedAt: timestamp,
    endedAt: timestamp.nullable(),
    verdict: z.enum(['clean', 'regressed', 'unknown', 'in-progress']),
    incidents: z.array(z.string()),
  })
  .meta({ id: 'Upgrade' });

export const stateChangeSchema: z.ZodType<StateChange> = z
  .object({ at: timestamp, node: z.string().optional(), fact: z.string(), text: z.string() })
  .meta({ id: 'StateChange' });
