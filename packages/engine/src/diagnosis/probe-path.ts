// One probe's own packet, walked through the tables of the moment that has its result, with the place where it is lost.
import type { ClusterState } from '@podpath/snapshot/wire';
import type { Finding, Path } from '../finding.ts';
import { cellsFrom, type MatrixCell } from '../loss/matrix.ts';
import { firewallWalks } from '../rules/firewall-walks.ts';
import { RULES } from '../rules/graph.ts';
import { dnsDegraded } from '../rules/partial/dns-degraded.ts';
import { networkPolicyDrop } from '../rules/policy/network-policy-drop.ts';
import { podPortOn } from '../rules/policy/probe-connections.ts';
import { ANY_OUTSIDE_ADDRESS, flowsOf } from '../rules/probe-flows.ts';
import { ClusterView, hurtsTraffic, meaningOf, type Probe, pathKey } from '../view/index.ts';
import { type Flow, walk } from '../walk/index.ts';
import { withPolicies } from '../walk/trace/policy-step.ts';
import { summarise, type Trace } from '../walk/trace/trace.ts';
import { type Break, describeBreak, droppedBy, findBreak, placeInNetwork } from './probe-break.ts';

/** `address` chooses among the probes of one path. Without it, one that fails is taken. */
export type ProbeQuestion = Path & { address?: string };

export interface ProbePath {
  result: 'ok' | 'fail' | 'not-probed';
  /** A lossy or slow probe has the result `ok`. Its `break` is where it suffers, and some packets get past. */
  quality: MatrixCell['quality'] | null;
  /** What the probe was sent to, if its reporter said. */
  address: string | null;
  /** The outcome in words. */
  verdict: string;
  /** The rule of the finding that accounts for the failure. */
  rule: string | null;
  /** Null where the facts do not say what the probe sent. */
  trace: Trace | null;
  /** Null for a sound probe, and where nothing says where it is lost. */
  break: Break | null;
}

function probeOf(view: ClusterView, question: ProbeQuestion): Probe | undefined {
  const { address } = question;
  // A node's failing probes come first.
  return view.probes
    .from(question.from)
    .find((probe) => pathKey(probe) === pathKey(question) && (address === undefined || probe.address === address));
}

/** A finding lists only a few of its paths. For the others, the nodes that it names decide. */
function findingOf(probe: Probe, findings: readonly Finding[]): Finding | undefined {
  const listing = findings.find(({ impact }) => impact.examples.some((path) => pathKey(path) === pathKey(probe)));
  if (listing || !hurtsTraffic(probe)) return listing;
  const ends = [probe.from, probe.to ?? probe.from];
  const possible = findings.filter(
    ({ impact }) => impact.failingPaths > impact.examples.length && ends.every((end) => impact.nodes.includes(end)),
  );
  return possible.find(({ nodes }) => ends.some((end) => nodes.includes(end))) ?? possible[0];
}

/** A finding about loss or delay lists no paths, since none fails. It names the nodes between which they suffer. */
function partialFindingOf({ kind, from, to }: Probe, findings: readonly Finding[]): Finding | undefined {
  const partial = findings.filter(({ rule }) => RULES.find(({ id }) => id === rule)?.group === 'partial');
  const touching = partial.filter(({ nodes, impact }) =>
    [...nodes, ...impact.nodes].some((node) => node === from || node === to),
  );
  const isOfDns = meaningOf({ kind }).target === 'dns';
  return touching.find(({ rule }) => (rule === dnsDegraded.id) === isOfDns) ?? (isOfDns ? touching[0] : undefined);
}

/** The rules walk small packets, and only those that can be a fault. A drawing follows the probe to the letter. */
function exactFlows(view: ClusterView, probe: Probe): Flow[] {
  const { kind, from, to, address } = probe;
  if (kind === 'host' && to && address) {
    const port = view.node(to)?.entries('probe')?.[0]?.hostPort;
    return [{ from: { kind: 'host', node: from }, to: { kind: 'host', node: to, address }, port }];
  }
  const podMtu = view
    .node(from)
    ?.entries('podLinks')
    ?.find(({ name }) => name === 'eth0')?.mtu;
  const flows = flowsOf(view, kind === 'dns-upstream' ? { ...probe, kind: 'dns' } : probe);
  return flows.map((flow) => ({
    ...flow,
    port: flow.port ?? (flow.to.kind === 'pod' && flow.protocol !== 'icmp' ? podPortOn(view, to) : undefined),
    size: kind === 'pod-large' ? podMtu : undefined,
  }));
}

/** One for each backend that a service may pick. Policies count only where a finding has seen that they are enforced. */
function tracesOf(view: ClusterView, probe: Probe, finding: Finding | undefined): Trace[] {
  return exactFlows(view, probe).map((flow) => {
    const tables = walk(view, flow);
    const whole = finding?.rule === networkPolicyDrop.id ? withPolicies(view, flow, tables, {}) : tables;
    const walked = whole.drop || probe.ok ? whole : (firewallWalks(view, flow).find(({ drop }) => drop) ?? whole);
    return { summary: summarise(walked), flow, ...walked };
  });
}

type Drawing = Pick<ProbePath, 'verdict' | 'trace' | 'break'>;

const SUREST_FIRST: readonly (Break['where'] | undefined)[] = [
  'table',
  'step',
  'node',
  'network',
  'onwards',
  undefined,
];

function explainFailure(probe: Probe, traces: Trace[], finding: Finding | undefined): Drawing {
  const [{ trace, found } = { trace: undefined, found: findBreak(probe, undefined, finding) }] = traces
    .map((walked) => ({ trace: walked, found: findBreak(probe, walked, finding) }))
    .sort((one, other) => SUREST_FIRST.indexOf(one.found?.where) - SUREST_FIRST.indexOf(other.found?.where));
  const drawing = { trace: trace ?? null, break: found ?? null };
  const cause = finding?.summary ?? 'No finding names a cause.';
  if (trace && found?.where === 'table') return { ...drawing, verdict: trace.summary };
  if (found) return { ...drawing, verdict: describeBreak(probe, trace?.hops ?? [], found, cause) };
  const gap = trace
    ? 'though no step that podpath can see drops it'
    : 'and the facts do not say enough to follow its packet';
  return { ...drawing, verdict: `The probe fails, ${gap}. ${cause}` };
}

/** Its packets get through at times, so a table that drops them all is not the place. */
function explainPartial(probe: Probe, traces: Trace[], finding: Finding | undefined, trouble: string): Drawing {
  const trace = traces.find(({ drop }) => !drop);
  const found = findBreak(probe, trace, finding);
  const place = found && (found.node ? ` on ${found.node}` : ` ${placeInNetwork(probe, trace?.hops ?? [], found.hop)}`);
  const verdict = `The probe ${trouble}${place ?? ''}. ${finding?.summary ?? 'No finding names a cause.'}`;
  return { verdict, trace: trace ?? null, break: found ?? null };
}

function qualityOf(view: ClusterView, probe: Probe): MatrixCell['quality'] {
  const node = view.node(probe.from);
  const isOwn = ({ kind, to, address }: MatrixCell): boolean =>
    kind === probe.kind && to === (probe.to ?? null) && address === (probe.address ?? null);
  return probe.ok ? ((node && cellsFrom(view, node, undefined).find(isOwn)?.quality) ?? 'passing') : 'failing';
}

/** A probe that passes overrules the tables, so no break is named for it. */
function explainOther(traces: Trace[], probe: Probe | undefined): Drawing {
  const trace = traces.find(({ drop }) => !drop) ?? traces[0] ?? null;
  const result = probe ? 'The probe passes.' : 'There is no result for this probe.';
  if (!trace) return { verdict: `${result} The facts do not say enough to follow its packet.`, trace, break: null };
  if (!probe) return { verdict: `${result} ${trace.summary}`, trace, break: droppedBy(trace) ?? null };
  const tables = trace.drop
    ? `Its result may be older than the tables, by which it would not: ${trace.summary}`
    : trace.summary;
  return { verdict: `${result} ${tables}`, trace, break: null };
}

/** `findings` are those of the same moment. */
export function probePath(state: ClusterState, question: ProbeQuestion, findings: readonly Finding[]): ProbePath {
  const view = new ClusterView(state);
  const probe = probeOf(view, question);
  const quality = probe ? qualityOf(view, probe) : null;
  const finding =
    probe && quality !== 'passing' ? (probe.ok ? partialFindingOf : findingOf)(probe, findings) : undefined;
  const traces = view.node(question.from) ? tracesOf(view, probe ?? { ...question, ok: true }, finding) : [];
  const explain = (): Drawing => {
    if (!probe || quality === 'passing') return explainOther(traces, probe);
    if (quality === 'failing') return explainFailure(probe, traces, finding);
    return explainPartial(probe, traces, finding, quality === 'slow' ? 'is slowed' : 'loses some of its packets');
  };
  const { verdict, ...drawing } = explain();
  const isStandIn = drawing.trace?.flow.to.address === ANY_OUTSIDE_ADDRESS[question.family];
  const result = probe?.ok ? 'ok' : 'fail';
  return {
    result: probe ? result : 'not-probed',
    quality,
    address: probe?.address ?? null,
    verdict: isStandIn ? `${verdict} Its target is not known, so another outside address stands in.` : verdict,
    rule: finding?.rule ?? null,
    ...drawing,
  };
}
