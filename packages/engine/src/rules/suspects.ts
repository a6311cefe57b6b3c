// Most rules find nodes whose state is wrong, and then ask the probes whether that does any harm.
import type { IpFamily, ProbeKind } from '@podpath/snapshot/wire';
import { type ClusterView, distinct, groupBy, listOf, memoize, type Probe } from '../view/index.ts';
import type { Cause } from './rule.ts';

/** The rules about a node's own overlay state, which changes neither its kernel settings nor its firewall. */
export const OVERLAY_STATE_RULES: readonly string[] = [
  'route-overridden',
  'tunnel-settings-differ',
  'tunnel-device-down',
  'endpoint-wrong-interface',
  'vtep-mac-mismatch',
  'peer-entry-missing',
];

export interface Suspect {
  node: string;
  /** What is wrong there, as a sentence of evidence. */
  text: string;
  /** The failing probes that it accounts for. */
  explains: readonly Probe[];
}

export type Some<Item> = [Item, ...Item[]];

function isSome<Item>(items: Item[]): items is Some<Item> {
  return items.length > 0;
}

export function namesOf(suspects: readonly { node: string }[]): string[] {
  return distinct(suspects.map(({ node }) => node));
}

/** Their nodes, for a sentence. */
export function whereOf(suspects: readonly { node: string }[]): string {
  return listOf(namesOf(suspects));
}

export function blaming(suspects: readonly Suspect[]): Pick<Cause, 'nodes' | 'evidence' | 'explains'> {
  return {
    nodes: namesOf(suspects),
    evidence: [...new Map(suspects.map(({ node, text }) => [text, { node, text }])).values()],
    explains: distinct(suspects.flatMap((suspect) => suspect.explains)),
  };
}

/** `confirmed`, unless there is something left to confirm. */
export function sureUnless(toConfirm: string | false | undefined): Pick<Cause, 'confidence' | 'toConfirm'> {
  return toConfirm ? { confidence: 'likely', toConfirm } : { confidence: 'confirmed' };
}

/** One cause for all the suspects, if there are any. */
export function oneCause<Item>(suspects: Item[], describe: (suspects: Some<Item>) => Cause): Cause[] {
  return isSome(suspects) ? [describe(suspects)] : [];
}

/** One cause for the suspects that do harm, and an `info` for the rest: passing probes overrule a theory. */
export function causesByHarm<Item extends Suspect>(
  suspects: Item[],
  describe: (suspects: Some<Item>) => Cause,
  doesHarm: (suspect: Item) => boolean = (suspect) => suspect.explains.length > 0,
): Cause[] {
  const harmless = suspects.filter((suspect) => !doesHarm(suspect));
  const asRisk = (cause: Cause): Cause => ({
    ...cause,
    severity: 'info',
    confidence: 'possible',
    summary: `${cause.summary} No probe shows any harm from it.`,
    harm: undefined,
    toConfirm: 'Send the traffic that depends on it.',
    explains: [],
  });
  return [...oneCause(suspects.filter(doesHarm), describe), ...oneCause(harmless, describe).map(asRisk)];
}

const byEnd = memoize((probes: readonly Probe[]) => {
  const ends = probes.flatMap((probe) => distinct([probe.from, probe.to]).map((node) => ({ node, probe })));
  const groups = groupBy(ends, ({ node }) => node);
  return new Map([...groups].map(([node, own]) => [node, own.map(({ probe }) => probe)]));
});

/** Those of the probes that start or end at a node. */
export function touching(probes: readonly Probe[], node: string, kinds?: readonly ProbeKind[]): Probe[] {
  return (
    byEnd(probes)
      .get(node)
      ?.filter((probe) => !kinds || kinds.includes(probe.kind)) ?? []
  );
}

export function sentBy(probes: readonly Probe[], node: string, kinds?: readonly ProbeKind[]): Probe[] {
  return touching(probes, node, kinds).filter((probe) => probe.from === node);
}

export function crossesNodes(probe: Probe): boolean {
  return probe.to !== undefined && probe.to !== probe.from;
}

/** Whether a node's pods reach the pods of some other node. */
export function podsReachPeers(view: ClusterView, node: string, family: IpFamily): boolean {
  const isPodPath = (probe: Probe): boolean => probe.kind === 'pod' && probe.family === family && crossesNodes(probe);
  return view.probes.from(node).some((probe) => probe.ok && isPodPath(probe));
}

/** Whether nothing is known to be wrong with the pod network under a probe to a service. */
export function podPathHolds(view: ClusterView, probe: Probe): boolean {
  const isBeneath = (other: Probe): boolean => probe.to === undefined || other.to === probe.to;
  return !view.probes.failingFrom(probe.from).some((other) => other.kind === 'pod' && isBeneath(other));
}
