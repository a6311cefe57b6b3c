// The shapes of the store's own JSON, checked whenever it is read, as the engine's documents are in `documents.ts`.
import type { FactRef, Gauges, Manifest, RecentSamples } from '@podpath/snapshot/wire';
import { z } from 'zod';

const text = z.string();
const number = z.number();

export const ROLES = ['admin', 'responder', 'read-only'] as const;

export const textsRecord = z.array(text);
export const numbersRecord = z.array(number);

/** Text by name, such as a cluster's labels. */
export const textMapRecord = z.record(text, text);
export const numberMapRecord = z.record(text, number);
export const detailsRecord = z.record(text, z.unknown());

export const namedRecord = z.object({ id: text, name: text.optional() });
export const identityRecord = z.object({ id: text, name: text, labels: textMapRecord });

export const actorRecord = z.object({
  type: z.enum(['key', 'person', 'operator', 'system']),
  id: text.optional(),
  name: text.optional(),
});

export const grantsRecord = z.array(
  z.object({ group: text, role: z.enum(ROLES), clusterLabels: textMapRecord.optional() }),
);

export const headlinesRecord = z.array(
  z.object({
    rule: text,
    severity: z.enum(['critical', 'warning', 'info']),
    summary: text,
    affectedNodes: number.optional(),
    failingPaths: number.optional(),
  }),
);

export const matchersRecord = z
  .object({ clusters: textsRecord, labels: textMapRecord, nodes: textsRecord, rules: textsRecord })
  .partial();

const anyOfLabels = z.record(text, textsRecord);

export const filterRecord = z
  .object({
    labels: textMapRecord,
    anyLabels: anyOfLabels,
    clusters: textsRecord,
    severities: z.array(z.enum(['critical', 'warning'])),
    rules: textsRecord,
    exclude: z.object({ labels: anyOfLabels, clusters: textsRecord, rules: textsRecord }).partial(),
    fallback: z.boolean(),
  })
  .partial();

export const subjectRecord = z.object({
  cluster: z.object({ id: text, name: text }),
  finding: z.object({ rule: text, summary: text }),
});

export const factRefRecord: z.ZodType<FactRef> = z.union([textsRecord, z.object({ notCollected: text })]);
export const manifestRecord: z.ZodType<Manifest> = z.record(text, factRefRecord);

const tallies = z.record(text, z.tuple([number, number, number]));
const samples = z.object({ kinds: tallies, peers: tallies });

export const samplesRecord: z.ZodType<RecentSamples> = samples;

export const gaugesRecord: z.ZodType<Gauges> = z
  .object({
    uptimeSeconds: number,
    conntrackCount: number,
    rulesAgeSeconds: number,
    handshakeAges: z.record(text, number.nullable()),
    lossySamples: samples,
  })
  .partial();
