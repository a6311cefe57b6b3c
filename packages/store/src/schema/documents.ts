// The shapes of the engine's documents, checked whenever one is read. Rows outlive the release that wrote them, so a
// type alone proves nothing. A field that is added later must be optional here, or the older rows will not open.
import type {
  Blame,
  Checkpoint,
  Component,
  Diagnosis,
  Epoch,
  Finding,
  FindingSpan,
  HourSummary,
  IncidentMemory,
  Path,
  Regression,
  Roster,
  Tracking,
  Upgrade,
  UpgradeRecord,
} from '@podpath/engine';
import { z } from 'zod';

const text = z.string();
const texts = z.array(text);
const number = z.number();
const flag = z.literal(true).optional();

/** One of a set that may grow. In a rolling upgrade, a newer release's rows must open in this one. */
function word<Word extends string>(): z.ZodType<Word> {
  return text as unknown as z.ZodType<Word>;
}

const path = z.object({ kind: word<Path['kind']>(), from: text, to: text.optional(), family: z.literal([4, 6]) });
const severity = z.enum(['critical', 'warning', 'info']);

export const findingDocument: z.ZodType<Finding> = z.object({
  rule: text,
  severity,
  confidence: word<Finding['confidence']>(),
  nodes: texts,
  summary: text,
  impact: z.object({ summary: text, nodes: texts, failingPaths: number, examples: z.array(path) }),
  evidence: z.array(z.object({ text, node: text.optional() })),
  fix: z.array(
    z.object({
      purpose: word<Finding['fix'][number]['purpose']>(),
      title: text,
      runOn: word<Finding['fix'][number]['runOn']>(),
      commands: texts,
      disruption: text,
      verify: text,
    }),
  ),
  docs: text,
});

export const diagnosisDocument: z.ZodType<Diagnosis> = z.object({
  status: word<Diagnosis['status']>(),
  findings: z.array(findingDocument),
  notChecked: z.array(z.object({ what: text, nodes: texts, reason: text, collect: text })),
});

/** Names, each with a time. */
const clocks = z.array(z.tuple([text, number]));

export const onsetsDocument = clocks;

export const trackingDocument: z.ZodType<Tracking> = z.object({ paths: z.array(path), onsets: onsetsDocument });

const upgrade = z.object({
  id: text,
  changes: z.array(z.object({ component: word<Component>(), from: text, to: text })),
  nodes: texts,
  startedAt: text,
  endedAt: text.nullable(),
  verdict: word<Upgrade['verdict']>(),
  incidents: texts,
});

export const blameDocument: z.ZodType<Blame> = z.object({
  upgrade: upgrade.nullable(),
  changes: z.array(z.object({ at: text, node: text.optional(), fact: text, text })),
});

export const upgradeDocument: z.ZodType<UpgradeRecord> = z.object({
  upgrade,
  lastChangeAt: number,
  broke: texts,
  awaiting: texts,
  network: text.optional(),
});

const stretch = z.object({
  at: number,
  versions: z.record(text, text),
  bootId: text.optional(),
  settled: flag,
  probedAt: number.optional(),
  passedAt: number.optional(),
});

export const epochDocument: z.ZodType<Epoch> = stretch.extend({
  node: text,
  pool: text.optional(),
  network: text.optional(),
  gone: flag,
  faults: texts.optional(),
});

const move = z.object({
  node: text,
  component: word<Component>(),
  from: text,
  to: text,
  at: number,
  epochs: z.array(stretch),
  until: number.optional(),
  withBoot: z.boolean(),
});

export const checkpointDocument: z.ZodType<Checkpoint> = z.object({
  at: number,
  standings: z.object({
    nodes: z.array(epochDocument),
    replacements: z.object({
      firstListedAt: number.optional(),
      latest: z.record(text, z.object({ from: text, to: text })),
    }),
  }),
  waves: z.array(z.tuple([move], move)),
  charges: z.array(z.object({ wave: text, rule: text, incident: text.optional(), isProven: z.boolean() })),
});

export const hourDocument: z.ZodType<HourSummary> = z.object({
  kinds: z.record(text, z.tuple([number, number, number])),
  typical: z.record(text, number),
});

export const regressionsDocument: z.ZodType<Regression[]> = z.array(
  z.object({ measure: word<Regression['measure']>(), usual: number, current: number, since: text }),
);

export const spansDocument: z.ZodType<FindingSpan[]> = z.array(
  z.object({ rule: text, severity, nodes: texts, summary: text, startedAt: number, endedAt: number.nullable() }),
);

const trend = z.object({
  from: text,
  to: text,
  answered: number,
  lost: number,
  isFailing: z.boolean(),
  hasAnswered: z.boolean(),
  answersWhileFailing: z.boolean(),
  relapses: z.array(number),
});

export const memoryDocument: z.ZodType<IncidentMemory> = z
  .object({
    grace: z.object({
      proven: clocks,
      unprovenSince: clocks.optional(),
      leavingSince: clocks,
      churnAt: number.optional(),
      absent: texts.optional(),
      paths: z
        .object({ at: number, nodes: texts, kindSets: texts, rows: z.array(z.tuple([number, number, number], number)) })
        .optional(),
    }),
    flaky: z.object({ churned: clocks, broken: clocks, trends: z.array(trend).optional() }),
    pending: clocks,
    sightings: clocks,
    everPassed: texts,
  })
  .partial();

const dnsEndpoint = z.object({ address: text, node: text.optional() });

export const rosterDocument: z.ZodType<Roster> = z.object({
  members: z.array(
    z.object({
      peer: z.object({
        node: text,
        podAddresses: texts,
        podPort: number.optional(),
        hostAddresses: texts,
        hostPort: number,
        tunnel: z.object({ port: number, vni: number, mac: text, address: text }).optional(),
      }),
      position: number,
      group: number,
      failing: texts.optional(),
      failingKinds: texts.optional(),
      survey: text.optional(),
    }),
  ),
  service: z.object({ addresses: texts, port: number, nodePort: number.optional() }).optional(),
  dnsEndpoints: z.array(dnsEndpoint),
  dnsEndpointsOnOtherPorts: z.array(dnsEndpoint.extend({ port: number })).optional(),
});
