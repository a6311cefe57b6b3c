import { cniOf, localAddresses, PODS_START } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { sh, withKubectl } from '../../fixes/index.ts';
import {
  ADDRESS_BITS,
  type ClusterView,
  contains,
  familyOf,
  listOf,
  memoize,
  type NodeView,
  networkOf,
  parseCidr,
  TO_PODS,
} from '../../view/index.ts';
import { troubleOf } from '../daemons.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, touching, whereOf } from '../suspects.ts';
import { describeStuck, NEW_PODS_STUCK, type StuckPods, stuckPods } from './stuck-pods.ts';

const OUT_OF_ADDRESSES =
  /no ip addresses available|failed to assign an ip address|InsufficientFreeAddresses|InsufficientCidrBlocks|range is full|no (more )?ips available|no more free (affine )?blocks|assigned 0 out of|cidr ranges are exhausted|no available (ip|addresses)/i;
/** Of each range: its own address, broadcast, the gateway, and Cilium's health endpoint. */
const RESERVED = 4;
/** Where pods share the nodes' subnet, each node also holds spare addresses that no pod shows. */
const SUBNET_FULL = 0.8;

interface Exhausted extends Suspect {
  /** It is more than a count of pods that suggests it. */
  isCertain: boolean;
}

function sizeOf(ranges: readonly string[]): number {
  const sizes = ranges.map(parseCidr).map((cidr) => (cidr ? 2 ** (ADDRESS_BITS[cidr.family] - cidr.length) : 0));
  return sizes.reduce((sum, size) => sum + size, 0);
}

const isPoolAllocated = memoize((view: ClusterView): boolean => {
  const { podRanges, attachments } = cniOf(view);
  const pools = podRanges.filter((range) => familyOf(range) === 4);
  const allocated = attachments.flatMap((attachment) => (attachment.family === 4 ? attachment.podRanges : []));
  return pools.length > 0 && sizeOf(allocated) >= sizeOf(pools);
});

function fullRanges(view: ClusterView, node: NodeView): string | undefined {
  const cni = cniOf(view);
  // A live cluster reports only the network's own pods.
  if (!view.state.collectedByHand) return undefined;
  const { podAddresses } = cni.traits;
  const inSubnet = podAddresses === 'node-subnet';
  const subnet = localAddresses(node).find(({ address }) => node.kube?.internalIps.includes(address))?.subnet;
  const ranges = inSubnet ? [networkOf(subnet ?? '') ?? ''] : (cni.attachment(node.name, 4)?.podRanges ?? []);
  const pods = (inSubnet ? view.entries('pods') : view.podsOn(node.name)) ?? [];
  const used = new Set(pods.flatMap(({ ips }) => ips).filter((ip) => ranges.some((range) => contains(range, ip)))).size;
  const usable = inSubnet ? sizeOf(ranges) * SUBNET_FULL : sizeOf(ranges) - RESERVED;
  // A node with full blocks takes another while the pools have one.
  if (used === 0 || used < usable || (podAddresses === 'blocks' && !isPoolAllocated(view))) return undefined;
  return `Pods hold ${used} of the ${sizeOf(ranges)} addresses of ${listOf(ranges)}.`;
}

function exhaustedOn(view: ClusterView, stuck: StuckPods): Exhausted[] {
  const node = view.node(stuck.node);
  // The AWS plugin fails in the same words when its agent is down.
  if (!node || cniOf(view).agentPodsOn(node.name)?.some(troubleOf)) return [];
  const messages = stuck.messages.filter((message) => OUT_OF_ADDRESSES.test(message));
  const full = fullRanges(view, node);
  if (messages.length === 0 && (stuck.messages.length > 0 || !full)) return [];
  const text = [describeStuck({ ...stuck, messages }), full ?? []].flat().join(' ');
  return [{ node: node.name, text, explains: [], isCertain: messages.length > 0 }];
}

/** Every range of the pool is taken, so a new node gets none, and its agent cannot start. */
function nodesWithoutRange(view: ClusterView): NodeView[] {
  const cni = cniOf(view);
  const { isModelled, podAddresses } = cni.traits;
  if (!isModelled || (podAddresses !== 'pod-cidr' && podAddresses !== 'node-range')) return [];
  const bare = cni.attachments
    .filter(({ family, podRanges }) => family === 4 && podRanges.length === 0)
    .map(({ node }) => node)
    .filter((node) => node.kube && !node.kube.masked && !node.isVirtual);
  return bare.length > 0 && isPoolAllocated(view) ? bare : [];
}

function cordon(view: ClusterView, full: string[]): FixStep[] {
  // The undo must not open a node that was cordoned before.
  const nodes = full.filter((node) => !view.node(node)?.kube?.unschedulable);
  const text = {
    purpose: 'now',
    title: 'Send new pods to other nodes',
    disruption: 'Running pods stay. The stuck ones must be deleted to move.',
    verify: PODS_START,
  } as const;
  const command = (verb: string): string[] => nodes.map((node) => sh`kubectl ${verb} node/${node}`);
  return nodes.length > 0 && full.length < view.nodes.length
    ? [withKubectl(text, command('cordon'), command('uncordon'))]
    : [];
}

export const ipamExhausted: Rule = {
  id: 'ipam-exhausted',
  title: 'No pod addresses are left',
  group: 'addresses',
  firesWhen:
    "New pods are stuck, and the CNI says that it has no address or pods fill the node's range; or the pool has no range left for a node.",
  lookAlikes: ['A full range while no pod waits.', 'A full Calico block while its pool has more.'],
  remedy: "Steer pods elsewhere, free leaked addresses, and widen the pool in the CNI's own way.",
  needs: {},
  uses: { cluster: ['nodes', 'pods', 'sandboxEvents'] },
  causedByUpgradeOf: ['cni', 'runtime'],
  check({ view, unexplained }) {
    const rangeless = nodesWithoutRange(view).map(({ name }) => ({
      node: name,
      text: `${name} has no pod range, and all of ${listOf(cniOf(view).podRanges)} is given to other nodes.`,
      explains: touching(unexplained, name, TO_PODS),
      isCertain: true,
    }));
    const full = [...stuckPods(view).values()].flatMap((stuck) => exhaustedOn(view, stuck));
    const exhausted = [...rangeless, ...full].map((clue) => ({ ...clue, effect: 'shown' as const }));
    return caseOf(exhausted, (suspects) => ({
      seenIn: { cluster: ['nodes', 'sandboxEvents'] },
      toConfirm: !suspects.some(({ isCertain }) => isCertain) && "Read a stuck pod's FailedCreatePodSandBox event.",
      severity: 'warning',
      summary: `There are no addresses left for new pods on ${whereOf(suspects)}.`,
      harm: NEW_PODS_STUCK,
      fix: [...cordon(view, namesOf(suspects)), ...cniOf(view).fixes.makeRoom(namesOf(suspects))],
    }));
  },
};
