import type { CniFile, IpFamily } from '@podpath/snapshot/wire';
import {
  type Attachment,
  byLayout,
  cniOf,
  inRuntimeOrder,
  mainPlugin,
  podCidrsOf,
  restartAgent,
} from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, onNodes, sh } from '../../fixes/index.ts';
import {
  asRanges,
  type ClusterView,
  configMap,
  contains,
  familyOf,
  field,
  groupBy,
  isRoutable,
  listOf,
  memoize,
  type NodeView,
  notedWith,
  type Probe,
  TO_PODS,
  yamlValue,
} from '../../view/index.ts';
import { recreatePods, troubleOf } from '../daemons.ts';
import { walksOf } from '../probe-walks.ts';
import type { Description, Rule, Some, Suspect } from '../rule.ts';
import { caseOf, namesOf, podPathHolds, podsReachPeers, sentBy, shownWhere, touching, whereOf } from '../suspects.ts';
import { stuckPods } from './stuck-pods.ts';

/** Where the wrong range is. */
type Place = 'node' | 'pool' | 'shared' | 'kube-proxy';

interface Mismatch extends Suspect {
  place: Place;
}

type Disagreement = Omit<Mismatch, 'explains'> & { family: IpFamily };

const configuredRanges = memoize((files: readonly CniFile[]) =>
  inRuntimeOrder(files)
    .slice(0, 1)
    .flatMap((file) => {
      const ipam = field(mainPlugin(file), 'ipam');
      const listed = [field(ipam, 'ranges')].flat(2).map((range) => field(range, 'subnet'));
      return asRanges(field(ipam, 'subnet'), listed).map((range) => ({ source: file.name, range }));
    }),
);

/** The ranges that a node's own files and bridge hand out, each with where it was read. */
function localRanges(view: ClusterView, node: NodeView, family: IpFamily): { source: string; range: string }[] {
  const { lease, bridge } = cniOf(view).attachment(node.name, family) ?? {};
  const files = node.entries('cniFiles');
  const onBridge = (bridge ? node.addressesOn(bridge) : [])
    .filter(({ address, secondary }) => !secondary && isRoutable(address))
    .map(({ address, prefixLength }) => ({ source: `the bridge ${bridge}`, range: `${address}/${prefixLength}` }));
  return [...(lease ? [lease] : []), ...(files ? configuredRanges(files) : []), ...onBridge].filter(
    ({ range }) => familyOf(range) === family,
  );
}

function disagreementsOn(view: ClusterView, node: NodeView, family: IpFamily): Disagreement[] {
  const cni = cniOf(view);
  const local = localRanges(view, node, family);
  const [allocated] = podCidrsOf(node, family);
  const [truth, said] = allocated ? [allocated, 'its podCIDR'] : [local[0]?.range, local[0]?.source];
  if (!truth) return [];
  const at = (place: Place, text: string): Disagreement => ({ node: node.name, family, place, text });
  const { poolSetting } = cni.traits;
  const pools = poolSetting ? cni.podRanges.filter((pool) => familyOf(pool) === family) : [];
  const isOutsidePool = pools.length > 0 && !pools.some((pool) => contains(pool, truth));
  return [
    ...(isOutsidePool
      ? [at('pool', `${node.name} has the range ${truth}, outside ${poolSetting} ${listOf(pools)}.`)]
      : []),
    ...local
      .filter(({ range }) => !contains(range, truth) || !contains(truth, range))
      .map(({ source, range }) => at('node', `On ${node.name}, ${source} has ${range}, while ${said} is ${truth}.`)),
  ];
}

const rememberDisagreements = notedWith<Disagreement[]>();

function ownDisagreements(view: ClusterView): Disagreement[] {
  const { attachments, settings } = cniOf(view);
  const on = (at: Attachment): Disagreement[] =>
    rememberDisagreements(at, settings, () => disagreementsOn(view, at.node, at.family));
  return attachments.filter((at) => on(at).length > 0).flatMap(on);
}

const sharedRanges = byLayout(({ view }): Disagreement[] => {
  const held = view.nodes.flatMap(({ name, kube }) => kube?.podCidrs.map((range) => ({ node: name, range })) ?? []);
  return [...groupBy(held, ({ range }) => range)]
    .filter(([, holders]) => holders.length > 1)
    .flatMap(([range, holders]) => {
      const text = `${whereOf(holders)} have the same podCIDR, ${range}.`;
      return holders.map(({ node }): Disagreement => ({ node, family: familyOf(range), place: 'shared', text }));
    });
});

/** Only CNIs that give out `spec.podCIDR` can disagree with it. Calico's blocks and Cilium's pool need not match. */
function cniMismatches(view: ClusterView, failing: readonly Probe[]): Mismatch[] {
  if (cniOf(view).traits.podAddresses !== 'pod-cidr') return [];
  return [...ownDisagreements(view), ...sharedRanges(cniOf(view))].map(({ family, ...found }) => {
    const isOverruled = found.place !== 'shared' && podsReachPeers(view, found.node, family);
    const failures = isOverruled ? [] : touching(failing, found.node, TO_PODS);
    // The agent masquerades only its own pool.
    const unmasqueraded = found.place === 'pool' || failures.length > 0 ? sentBy(failing, found.node, ['egress']) : [];
    return { ...found, explains: [...failures, ...unmasqueraded].filter((probe) => probe.family === family) };
  });
}

/** kube-proxy masquerades by its range. With a wrong one, services can fail while pods reach each other. */
function proxyMismatches(view: ClusterView, failing: readonly Probe[]): Mismatch[] {
  const ranges = asRanges(yamlValue(configMap(view, 'kube-proxy')?.data['config.conf'], 'clusterCIDR'));
  if (ranges.length === 0) return [];
  const hasItsRule = (probe: Probe): boolean =>
    walksOf(view, probe).every(({ drop }) => !drop?.reason.startsWith('no-'));
  return cniOf(view).attachments.flatMap(({ node, family, podRanges: [own] }): Mismatch[] => {
    const known = ranges.filter((range) => familyOf(range) === family);
    if (!own || known.length === 0 || known.some((range) => contains(range, own))) return [];
    const failures = sentBy(failing, node.name, ['service', 'host-service']).filter((probe) =>
      podPathHolds(view, probe),
    );
    const text = `kube-proxy's clusterCIDR is ${listOf(known)}, while the pods of ${node.name} are in ${own}.`;
    return [
      { node: node.name, text, explains: failures.slice(0, 1).every(hasItsRule) ? failures : [], place: 'kube-proxy' },
    ];
  });
}

function fixFor(view: ClusterView, mismatches: Mismatch[]): FixStep[] {
  const at = (place: Place): string[] => namesOf(mismatches.filter((mismatch) => mismatch.place === place));
  const lasting = (place: Place, title: string, disruption: string): FixStep[] =>
    at(place).length > 0 ? [elsewhere({ purpose: 'lasting', title, disruption })] : [];
  const remove = {
    purpose: 'now',
    title: 'Remove the bridge, which the next pod makes again with the right range',
    disruption: 'Pods on the node lose their network until they are recreated.',
  } as const;
  const work = at('node').map((node) => {
    const bridge = cniOf(view).attachment(node, cniOf(view).families[0] ?? 4)?.bridge;
    // The leases stay: those outside the range are ignored, and each is freed with its pod.
    return { node, commands: bridge ? [sh`ip link delete dev ${bridge}`] : [] };
  });
  return [
    ...onNodes(remove, work),
    ...restartAgent(view, at('node')),
    ...recreatePods('now', "Recreate the node's pods, with addresses from the right range", at('node')),
    ...(at('pool').length > 0 ? cniOf(view).fixes.alignPool() : []),
    ...lasting(
      'shared',
      'Drain and delete all but one of the nodes that share a range, and join them again',
      'Their pods move to other nodes.',
    ),
    ...lasting(
      'kube-proxy',
      `Set clusterCIDR in the kube-proxy ConfigMap to ${listOf(cniOf(view).podRanges) || 'the pod range'}, and restart kube-proxy`,
      'Open connections stay.',
    ),
  ];
}

function describe(view: ClusterView, mismatches: Some<Mismatch>): Description {
  return {
    seenIn: { node: ['addresses', 'subnetEnv', 'cniFiles'], cluster: ['nodes'] },
    toConfirm:
      mismatches.every(({ place }) => place === 'kube-proxy') && 'Correct clusterCIDR, and see services return.',
    summary: `The pod range of ${whereOf(mismatches)} is not the same everywhere. ${mismatches[0].text}`,
    fix: fixFor(view, mismatches),
  };
}

export const podCidrMismatch: Rule = {
  id: 'pod-cidr-mismatch',
  title: 'Pod ranges disagree',
  group: 'addresses',
  firesWhen:
    "A node's podCIDR, its CNI files, its bridge, flannel's Network and kube-proxy's clusterCIDR disagree, or two nodes share a range; and probes fail, pods are stuck or the agent crashes.",
  lookAlikes: ["Calico blocks, or ranges from Cilium's own pool, that differ from `spec.podCIDR`."],
  remedy: 'Remove the stale bridge and recreate the pods, or correct the range where it is configured.',
  needs: {},
  uses: { node: ['addresses'], cluster: ['nodes'] },
  causedByUpgradeOf: ['cni', 'kubelet', 'kube-proxy'],
  check({ view, unclaimed }) {
    const stopsPods = ({ node, place }: Mismatch): boolean =>
      place === 'pool'
        ? cniOf(view)
            .agentPodsOn(node)
            ?.some((pod) => troubleOf(pod) === 'crashing') === true
        : place === 'node' && stuckPods(view).has(node);
    const mismatches = [...cniMismatches(view, unclaimed), ...proxyMismatches(view, unclaimed)];
    return caseOf(shownWhere(mismatches, stopsPods), (found) => describe(view, found));
  },
};
