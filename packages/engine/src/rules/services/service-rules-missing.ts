import type { KubeService } from '@podpath/snapshot/wire';
import type { FixStep } from '../../finding.ts';
import { investigate } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, type NodeView, type Probe, TO_SERVICES } from '../../view/index.ts';
import type { WalkEnd } from '../../walk/index.ts';
import { readLogs } from '../daemons.ts';
import { serviceAddressOf, serviceOfProbe } from '../probe-flows.ts';
import { beyondSample, sampleOf, walksOf } from '../probe-walks.ts';
import type { Case, Clue, Description, FactList, Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf } from '../suspects.ts';
import { isDeadBackend } from './backends.ts';
import { asksCache } from './dns-cache.ts';
import { driftEvidence, serviceNameOf } from './drift-evidence.ts';
import { isKubeProxy, isSeenRunning, listens, listsSystemPods, mayBeReplaced } from './kube-proxy.ts';
import { type LastingDrift, lastingDrifts } from './lasting-drift.ts';
import { restartKubeProxy } from './restart-kube-proxy.ts';

interface Gap extends Suspect {
  probe: Probe;
  isCertain: boolean;
}

function flawIn(
  view: ClusterView,
  { drop, service: led }: WalkEnd,
  service: KubeService | undefined,
): string | undefined {
  const ready = (service && view.endpointsOf(service))?.filter((endpoint) => endpoint.ready);
  // kube-proxy is right to write no rule for a service that has no endpoints, or does not exist.
  if (ready?.length === 0 || (!service && view.whole('services'))) return undefined;
  if (drop?.reason === 'no-service-rule') return 'no rule leads to';
  if (drop?.reason === 'no-backend' && ready && service?.internalTrafficPolicy !== 'Local')
    return 'the rules have no backend for';
  const dead = service ? led?.backends.filter((address) => isDeadBackend(view, address, service)) : [];
  return dead?.length ? `the rules lead to ${listOf(dead)}, which no longer serves` : undefined;
}

function gapsOf(view: ClusterView, probe: Probe): Gap[] {
  const service = serviceOfProbe(view, probe);
  const [path] = walksOf(view, probe);
  const flaw = path && flawIn(view, path, service);
  if (!flaw) return [];
  const address = serviceAddressOf(view, probe);
  const name = service ? `${service.namespace}/${service.name} (${address})` : address;
  const isCertain = service !== undefined && !path.drop?.afterUnknown;
  return [
    { node: probe.from, text: `On ${probe.from}, ${flaw} the service ${name}.`, explains: [probe], probe, isCertain },
  ];
}

function fixOn(view: ClusterView, nodes: string[]): FixStep[] {
  const pods = nodes.map((node) => view.podsOn(node)?.find(isKubeProxy));
  const health = ['curl --silent --max-time 5 http://localhost:10256/healthz'];
  return [
    ...readLogs('Read why kube-proxy does not sync', pods),
    ...investigate('See when it last synced', nodes, health, 'It answers, and lastUpdated is recent.'),
    ...restartKubeProxy(view, nodes),
  ];
}

const RULES_MATCH = 'This finding goes when the rules are next read, or in a new capture.';
const TABLES: FactList['node'] = ['iptables', 'iptablesLegacy', 'nftables', 'ipvs'];

/** Rules that fail a probe. */
function ofProbes(view: ClusterView, failing: readonly Probe[]): Case[] {
  const sample = sampleOf(failing);
  const seen = sample.flatMap((probe) => gapsOf(view, probe));
  // If all of the sample shows the fault, so would the rest.
  const unwalked = beyondSample(failing, seen, () => seen.length === sample.length).slice(seen.length);
  const clues: (Clue & { isCertain?: boolean })[] = [
    ...seen,
    ...unwalked.map(({ node, probe }) => ({ node, explains: [probe] })),
  ];
  return caseOf(clues, (gaps) => ({
    seenIn: { node: TABLES },
    toConfirm:
      !gaps.some((gap) => gap.isCertain) && 'Collect the services, and both iptables backends and nftables there.',
    summary: `kube-proxy's rules on ${listOf(namesOf(gaps))} do not match the cluster's services.`,
    fix: fixOn(view, namesOf(gaps)),
  }));
}

/** Where kube-proxy is known not to run, its rules are only what it left. */
function mayRunKubeProxy(view: ClusterView, node: NodeView): boolean {
  return isSeenRunning(view, node) || (listens(node) === undefined && !listsSystemPods(view, node));
}

/**
 * In one look, the rules and the Services may simply have been saved at different moments. That is the likelier reason
 * where no node agrees with the Services, unless the rules lead only to pods that are gone.
 */
function isTelling(view: ClusterView, { witness, drift }: LastingDrift): boolean {
  if (!view.state.timeless || witness !== undefined) return true;
  const address = drift.backend?.replace(/^\[?(.*?)\]?:\d+$/, '$1');
  return drift.kind === 'gone' && drift.isTotal && isDeadBackend(view, address ?? '');
}

function describeDrifts(view: ClusterView, drifts: readonly LastingDrift[]): Description {
  const nodes = namesOf(drifts).sort();
  const isWitnessed = drifts.some(({ witness }) => witness);
  const isCutOff = drifts.some(({ drift }) => drift.isTotal);
  const isVague = view.state.timeless && !isWitnessed;
  return {
    seenIn: { node: TABLES },
    toConfirm: view.state.timeless
      ? 'Save the EndpointSlices and then the rules again, a minute later.'
      : !isWitnessed && 'Ask kube-proxy there when it last synced.',
    confidence: isVague ? 'possible' : 'likely',
    severity: isCutOff && !isVague ? 'critical' : 'warning',
    summary: `kube-proxy's rules on ${listOf(nodes)} are out of date for ${listOf(distinct(drifts.map(serviceNameOf)))}.`,
    harm: `${isCutOff ? 'Connections' : 'Some connections'} that pass through those rules reach no ready endpoint.`,
    evidence: driftEvidence(drifts),
    fix: fixOn(view, nodes).map((step) => (step.purpose === 'now' ? { ...step, verify: RULES_MATCH } : step)),
    hasWaited: true,
  };
}

export const serviceRulesMissing: Rule = {
  id: 'service-rules-missing',
  title: "kube-proxy's rules are missing or stale",
  group: 'services',
  firesWhen:
    "kube-proxy runs, and a node's rules (iptables, nftables or IPVS) lack a service or its node port, or point at dead endpoints. Every service is checked. Where no probe fails, the same difference must still be there on the same node when its rules are read again 45 s or more later, or after 6 min if no other node has it right.",
  lookAlikes: [
    'No `KUBE-` chains in nftables mode.',
    'A service that has no ready endpoints, is headless, or is labelled for another proxy.',
    'Rules that use only some endpoints, for topology hints or a Local traffic policy.',
    'Rules that lag behind a change, or that were read before it.',
    'Cilium replacing kube-proxy.',
  ],
  remedy: 'Restart kube-proxy. Its log says why it could not sync: the API server, or an iptables error.',
  needs: {},
  uses: { node: TABLES, cluster: ['services', 'endpointSlices'] },
  causedByUpgradeOf: ['kube-proxy', 'kernel', 'os', 'kubelet'],
  check({ view, unexplained, sightings }) {
    if (mayBeReplaced(view)) return [];
    // A node-local cache that holds the DNS service's address takes its queries before kube-proxy's rules can.
    const failing = unexplained.filter((probe) => TO_SERVICES.includes(probe.kind) && !asksCache(view, probe));
    const probed = ofProbes(view, failing);
    const blamed = new Set(probed.flatMap(({ clues }) => namesOf(clues)));
    const nodes = view.nodes.filter((node) => mayRunKubeProxy(view, node));
    const drifts = lastingDrifts(view, nodes, sightings)
      .filter((one) => isTelling(view, one) && !blamed.has(one.node))
      .map((one): LastingDrift & Clue => ({ ...one, explains: [], effect: 'shown' }));
    return [...probed, ...caseOf(drifts, (found) => describeDrifts(view, found))];
  },
};
