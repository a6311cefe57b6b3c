import type { IpFamily, Route } from '@podpath/snapshot/wire';
import {
  type Attachment,
  CNI_WRITERS,
  cniOf,
  inRuntimeOrder,
  isEarlierBackend,
  knownDevice,
  makerOfConfigFile,
  makerOfLingeringChain,
  makerOfRoute,
  pluginOf,
  restartAgent,
} from '../../cni/index.ts';
import { NO_DISRUPTION, type NodeCommands, onNodes, sh } from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  listOf,
  type NodeView,
  noted,
  type Probe,
  TO_PODS,
} from '../../view/index.ts';
import { describeRoute } from '../../walk/index.ts';
import { recreatePods } from '../daemons.ts';
import { iptablesProgram } from '../host/allow-rules.ts';
import { dropText } from '../host/firewalls.ts';
import { flavourOf, unhook } from '../host/writers.ts';
import { intendedRoute, judgeLegs, type Leg, routeOf, routeWords } from '../pod-routes.ts';
import { dropsOf } from '../probe-walks.ts';
import type { Description, Rule, Some, Suspect } from '../rule.ts';
import { caseOf, namesOf, shownWhere, touching, whereOf } from '../suspects.ts';
import { stuckPods } from './stuck-pods.ts';

interface Leftover extends Suspect, NodeCommands {
  /** Who left it. */
  from: string;
  /** Pods that were made under it keep its network. */
  isConfig?: true;
  /** A device that is switched off first, and deleted once that has proved right. */
  device?: string;
}

/** These call the real CNI in their turn. */
const META_PLUGIN = /^(multus|genie|loopback|istio|linkerd)/;

/** Who left a device behind, unless it belongs to the pod network as it is now. */
function formerOwner(view: ClusterView, node: NodeView, device: string): string | undefined {
  const cni = cniOf(view);
  const known = knownDevice(device);
  if (!cni.traits.isModelled || known?.each === 'pod') return undefined;
  if (!cni.owns.device(device)) return known?.maker;
  return isEarlierBackend(cni, node, device) ? `an earlier backend of ${cni.title}` : undefined;
}

/** Routes that name no device of their maker: Calico's bare ones, and host-gw's, which are narrower than WireGuard's. */
function formerRouter(view: ClusterView, leg: Leg, route: Route): string | undefined {
  const cni = cniOf(view);
  // Beside a CNI that does not route each node's podCIDR itself, a routing daemon may be meant to.
  const routesPodCidrs = cni.routesPerPeer && cni.traits.podAddresses === 'pod-cidr';
  if (!routesPodCidrs || route.table || cni.owns.route(route)) return undefined;
  const maker = knownDevice(route.device)?.each === 'pod' ? undefined : makerOfRoute(route);
  if (maker) return maker;
  const peer = cni.attachment(leg.owner, leg.probe.family);
  const isDirect =
    peer?.mode === 'wireguard' && peer.podRanges.includes(route.destination) && route.gateway === peer.endpoint;
  return isDirect && intendedRoute(view, leg) !== route ? `an earlier backend of ${cni.title}` : undefined;
}

/** A device that is down loses its routes and frees its port. Unlike a deleted one, it can come back. */
function switchOff(node: NodeView, device: string): Pick<Leftover, 'commands' | 'undo' | 'device'> {
  const restore = (family: IpFamily): string[] =>
    (node.entries(family === 4 ? 'routes' : 'routes6') ?? [])
      .filter((route) => route.device === device && route.protocol !== 'kernel')
      .map((route) => addRoute(family, route));
  const undo = [sh`ip link set dev ${device} up`, ...restore(4), ...restore(6)];
  return { commands: [sh`ip link set dev ${device} down`], undo, device };
}

function addRoute(family: IpFamily, route: Route): string {
  return sh`ip -${family} route replace ${[...routeWords(route), ...(route.onlink ? ['onlink'] : [])]}`;
}

function winningRoute(view: ClusterView, leg: Leg): Leftover[] {
  const route = routeOf(leg);
  const { node, probe, destination } = leg;
  if (!route || route.destination.endsWith('/0')) return [];
  const { device = '' } = route;
  const ofDevice = formerOwner(view, node, device);
  const from = ofDevice ?? formerRouter(view, leg, route);
  if (!from) return [];
  const text = `On ${node.name}, packets for pod ${destination} follow \`${describeRoute(route)}\`, which ${from} left.`;
  // tunl0 belongs to the ipip module, and cannot be deleted.
  const change =
    ofDevice && device !== 'tunl0'
      ? switchOff(node, device)
      : { commands: [sh`ip -${probe.family} route del ${routeWords(route)}`], undo: [addRoute(probe.family, route)] };
  return [{ node: node.name, text, explains: [probe], from, ...change }];
}

/** Few nodes have a tunnel that is not up, or more than one configuration, and only those need a closer look. */
const isTunnelDown = noted(({ node, tunnel }: Attachment) => tunnel?.kind === 'vxlan' && !node.link(tunnel.device)?.up);
const hasSeveralConfigs = noted((node: NodeView) => (node.entries('cniFiles')?.length ?? 0) > 1);

/** The CNI's own tunnel cannot come up, because an old one has its port. */
function portHolder(view: ClusterView, { node, tunnel }: Attachment, failing: readonly Probe[]): Leftover[] {
  if (!tunnel) return [];
  return (node.entries('links') ?? []).flatMap(({ name, up, tunnel: held }) => {
    const port = held?.port ?? knownDevice(name)?.port;
    // Two ordinary VXLAN devices can share a port. One that takes every VNI cannot.
    const clashes =
      up && port === tunnel.port && [name, tunnel.device].some((device) => knownDevice(device)?.takesWholePort);
    const from = clashes && formerOwner(view, node, name);
    if (!from) return [];
    const text = `On ${node.name}, ${name}, which ${from} left, holds UDP ${port}, so ${tunnel.device} cannot come up.`;
    const explains = touching(failing, node.name, TO_PODS);
    return [{ node: node.name, text, explains, from, ...switchOff(node, name) }];
  });
}

function winningConfig(view: ClusterView, node: NodeView, failing: readonly Probe[]): Leftover[] {
  const cni = cniOf(view);
  const files = node.entries('cniFiles');
  const [first, ...rest] = files ? inRuntimeOrder(files) : [];
  const current = rest.find(cni.owns.configFile);
  if (!first || !current || cni.owns.configFile(first) || META_PLUGIN.test(pluginOf(first) ?? '')) return [];
  const from = makerOfConfigFile(first);
  const ranges = cni.families.flatMap((family) => cni.attachment(node.name, family)?.podRanges ?? []);
  const isOlderPod = node.podAddresses.some((address) => ranges.some((range) => contains(range, address)));
  const [path, aside] = [`/etc/cni/net.d/${first.name}`, `/etc/cni/net.d/${first.name}.unused`];
  return [
    {
      node: node.name,
      text: `On ${node.name}, ${first.name}, which ${from} left, comes before ${current.name}, so new pods are set up by ${pluginOf(first)}.`,
      explains: isOlderPod ? [] : touching(failing, node.name, TO_PODS),
      from,
      commands: [sh`mv ${path} ${aside}`],
      undo: [sh`mv ${aside} ${path}`],
      isConfig: true,
    },
  ];
}

/** Some CNIs' chains refuse what they do not know, and stay when the CNI goes. */
function winningChains(view: ClusterView, failing: readonly Probe[]): Leftover[] {
  if (failing.length === 0 || !cniOf(view).traits.isModelled) return [];
  return dropsOf(view, failing, 'firewall').flatMap(({ probe, drop }) => {
    const from = makerOfLingeringChain(view, drop.chain);
    const node = view.node(drop.node);
    const writer = CNI_WRITERS.find(({ chains }) => chains.test(drop.chain));
    if (!from || !node || !writer || drop.backend === 'nftables') return [];
    const change = unhook(node, flavourOf(drop), drop.packet.family, writer.chains, iptablesProgram(view, drop));
    return [{ ...change, text: `${dropText(drop)} ${from} no longer runs here.`, explains: [probe], from }];
  });
}

function describe(view: ClusterView, leftovers: Some<Leftover>): Description {
  return {
    seenIn: { node: ['routes', 'routes6', 'links', 'cniFiles', 'iptables', 'iptablesLegacy'] },
    summary: `What ${listOf(distinct(leftovers.map(({ from }) => from)))} left on ${whereOf(leftovers)} wins over the pod network that runs now.`,
    fix: [
      ...onNodes({ purpose: 'now', title: 'Take what was left out of the way', disruption: NO_DISRUPTION }, leftovers),
      ...restartAgent(view, namesOf(leftovers)),
      ...recreatePods(
        'now',
        'Recreate the pods that the old file set up',
        namesOf(leftovers.filter(({ isConfig }) => isConfig)),
      ),
      ...onNodes(
        {
          purpose: 'lasting',
          title: 'Once traffic flows, delete the old device',
          disruption: 'None, but it cannot be undone.',
        },
        leftovers.flatMap(({ node, device }) =>
          device ? [{ node, commands: [sh`ip link delete dev ${device}`] }] : [],
        ),
      ),
    ],
  };
}

export const cniLeftover: Rule = {
  id: 'cni-leftover',
  title: 'An earlier CNI or backend is in the way',
  group: 'addresses',
  firesWhen: "An earlier CNI's or backend's device, route, firewall chain or config file wins over the current one's.",
  lookAlikes: [
    'An idle device, such as `tunl0`, that no route uses.',
    'A config file that comes later by name, or that of Multus.',
  ],
  remedy:
    'The finding names what to take out of the way. Restart the agent afterwards, and recreate pods that an old config file set up.',
  needs: {},
  uses: { node: ['routes', 'links', 'cniFiles'] },
  causedByUpgradeOf: ['cni', 'runtime', 'os'],
  check({ view, unexplained }) {
    const leftovers = [
      ...judgeLegs(view, unexplained, (leg) => winningRoute(view, leg)),
      ...cniOf(view)
        .attachments.filter((at) => at.family === 4 && isTunnelDown(at))
        .flatMap((at) => portHolder(view, at, unexplained)),
      ...view.nodes.filter(hasSeveralConfigs).flatMap((node) => winningConfig(view, node, unexplained)),
      ...winningChains(view, unexplained),
    ];
    const stopsPods = ({ node, isConfig }: Leftover): boolean => isConfig === true && stuckPods(view).has(node);
    return caseOf(shownWhere(leftovers, stopsPods), (found) => describe(view, found));
  },
};
