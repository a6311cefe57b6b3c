import { z } from 'zod';
import { PROBE_KINDS, type ProbePlan, type Report, type ReportReply, WIRE_VERSION } from '../wire/index.ts';
import { datapathDropsSchema } from './datapath-entries.ts';
import { LIMITS } from './limits.ts';
import { address, count, dictionaryUpTo, fatal, marker, name, port, text, textUpTo, time } from './values.ts';

const hash = z.string().regex(/^[\w-]{22}$/, fatal('must be a hash of 22 base64url characters'));
const factName = z.string().regex(/^[a-z][A-Za-z0-9]{0,63}$/, "must be a fact's name, in camelCase");
const amount = z.number().min(0).max(Number.MAX_SAFE_INTEGER);

const manifest = dictionaryUpTo(
  LIMITS.factsPerSource,
  factName,
  z.union([z.array(hash).max(LIMITS.chunksPerFact), z.object({ notCollected: textUpTo(LIMITS.reasonLength) })], {
    error: 'must be a list of chunk hashes, or {"notCollected": reason}',
  }),
);

export { manifest as manifestSchema };

export const gauges = z.object({
  uptimeSeconds: amount.optional(),
  conntrackCount: amount.optional(),
  datapathDrops: datapathDropsSchema.optional(),
  rulesAgeSeconds: amount.optional(),
  handshakeAges: dictionaryUpTo(LIMITS.peers, name, amount.nullable()).optional(),
});

const tally = z.tuple([count, count, amount]);
const samples = z.object({
  // An object, not a record: a kind from a newer reporter is then dropped like any unknown field.
  kinds: z.object(Object.fromEntries(PROBE_KINDS.map((kind) => [kind, tally.optional()]))),
  peers: dictionaryUpTo(LIMITS.peers, name, tally),
});

const totals = z.object(Object.fromEntries(PROBE_KINDS.map((kind) => [kind, z.tuple([count, count]).optional()])));

const envelope = {
  version: z.literal(WIRE_VERSION, {
    error: `must be ${WIRE_VERSION}, the only report format that this service reads; upgrade the service before its reporters`,
  }),
  chunks: z
    .array(z.object({ fact: factName, json: textUpTo(LIMITS.chunkLength) }))
    .max(LIMITS.chunksPerReport)
    .optional(),
};

const liveEnvelope = {
  ...envelope,
  reporterVersion: name,
  processId: name,
  sequence: count,
  sentAt: time,
  digest: hash,
  changes: z
    .array(z.object({ sequence: count, at: time, facts: manifest, full: marker }))
    .max(LIMITS.changesPerReport)
    .optional(),
  clusterUid: name.optional(),
};

const nodeReport = z.object({
  kind: z.literal('node'),
  ...liveEnvelope,
  node: name,
  planId: name.optional(),
  gauges: gauges.optional(),
  samples: samples.extend({ totals: totals.optional() }).optional(),
  rollups: z
    .array(samples.extend({ hour: time }))
    .max(LIMITS.rollupsPerReport)
    .optional(),
});

const captureReport = z.object({
  kind: z.literal('capture'),
  ...envelope,
  at: time.optional(),
  clusterUid: name.optional(),
  cluster: manifest,
  nodes: z
    .array(
      z
        .object({ name, facts: manifest.optional(), manifest: hash.optional(), gauges: gauges.optional() })
        .refine((node) => !node.facts !== !node.manifest, 'must have either facts or manifest'),
    )
    .max(LIMITS.nodesPerCapture)
    .refine((nodes) => new Set(nodes.map((node) => node.name)).size === nodes.length, 'must name each node once'),
});

/** The body of a report. The entries inside its chunks are left to `parseChunk`, which only new chunks need. */
export const reportSchema = z.discriminatedUnion(
  'kind',
  [
    nodeReport,
    z.object({ kind: z.literal('cluster'), ...liveEnvelope }),
    captureReport,
    z.object({ kind: z.literal('chunks'), ...envelope }),
  ],
  { error: `a version ${WIRE_VERSION} report is an object whose kind is node, cluster, capture or chunks` },
) satisfies z.ZodType<Report>;

const plannedPeer = z.object({
  node: text,
  rotating: marker,
  podAddresses: z.array(address),
  podPort: port.optional(),
  hostAddresses: z.array(address),
  hostPort: port,
  tunnel: z.object({ port, vni: count, mac: text, address }).optional(),
});

const probePlan = z.object({
  id: text,
  key: text,
  peers: z.array(plannedPeer),
  tunnel: z.object({ sourceAddress: address }).optional(),
  service: z.object({ addresses: z.array(address), port, nodePort: port.optional() }).optional(),
  dnsEndpoints: z.array(z.object({ address, node: text.optional() })),
  dnsEndpointsOnOtherPorts: z.array(z.object({ address, node: text.optional(), port })).optional(),
  survey: text.optional(),
}) satisfies z.ZodType<ProbePlan>;

export const reportReplySchema = z.object({
  nextReportSeconds: amount,
  plan: probePlan.optional(),
  unhurried: z.literal(true).optional(),
}) satisfies z.ZodType<ReportReply>;
