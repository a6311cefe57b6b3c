// One node's IP stack: what it does with a packet that it receives or sends.
import type { NodeView } from '../view/index.ts';
import { describeRouting } from './describe.ts';
import { deviceSetting, internalAddress } from './devices.ts';
import { filter, filterThrough, type Passage } from './filter.ts';
import { DESTINATION_NAT_PRIORITY, SOURCE_NAT_PRIORITY } from './firewall/ruleset.ts';
import type { Journey, Next, StepTo } from './journey.ts';
import type { Packet } from './packet.ts';
import { crossBridge, enterPod, isImaginedPod, passUpFromBridge } from './pods.ts';
import { validateSource } from './reverse-path.ts';
import { localRoute, lookupRoute, type RouteQuery, type RouteResult, routesFact, sourceFor } from './route.ts';
import { assumeBackend, balance, dropUnserved, ipvsServiceFor, isUntranslated, seesServiceRules } from './service.ts';
import type { RouteChoice } from './types.ts';

/** IPVS takes a packet just before source NAT on its way in, and just after destination NAT on its way out. */
const IPVS_PRIORITY = { input: SOURCE_NAT_PRIORITY - 1, output: DESTINATION_NAT_PRIORITY + 2 };

function isOpaque(node: NodeView, { family }: Packet): boolean {
  return node.os === 'windows' || !node.has(routesFact(family));
}

/** Records a route look-up, and gives the route if the packet goes on. */
function follow(journey: Journey, node: NodeView, packet: Packet, result: RouteResult): RouteChoice | undefined {
  const at = { node, stage: 'route', packet } as const;
  journey.lastRoute = undefined;
  if (result.doubt) journey.unknown(at, result.doubt.text, result.doubt.missing);
  if (result.kind === 'unknown') return undefined;
  if (result.kind === 'none')
    return journey.drop(at, { reason: 'no-route' }, `No route leads to ${packet.destination}`);
  if (result.kind === 'rejected') {
    const { type, rule, route } = result;
    const text = `The way to ${packet.destination} ends in a ${route ? 'route' : 'policy rule'} of type ${type}`;
    return journey.drop(
      { ...at, entry: describeRouting(result) },
      { reason: 'route-rejects', type, rule, route },
      text,
    );
  }
  const via = result.choice;
  journey.lastRoute = { node, via };
  const way =
    via.route.type === 'local'
      ? 'is on this node'
      : `is reached through ${via.device}${via.gateway ? `, via ${via.gateway}` : ''}`;
  journey.pass({ ...at, entry: describeRouting(via) }, `${packet.destination} ${way}`);
  return via;
}

function mayForward(journey: Journey, node: NodeView, packet: Packet, device: string | undefined): boolean {
  const at = { node, stage: 'forwarding', packet } as const;
  const general =
    packet.family === 4
      ? ['net.ipv4.ip_forward', deviceSetting(4, 'all', 'forwarding')]
      : [deviceSetting(6, 'all', 'forwarding')];
  // IPv4 goes by the setting of the device that the packet came in on. IPv6 has only the general one.
  const keys = packet.family === 4 && device ? [deviceSetting(4, device, 'forwarding'), ...general] : general;
  const deciding = keys.find((key) => node.sysctl(key) !== undefined);
  if (deciding === undefined) journey.unknown(at, 'Whether it forwards packets was not collected', 'sysctls');
  if (deciding === undefined || node.sysctl(deciding) !== '0') return true;
  const sysctl = general.find((key) => node.sysctl(key) === '0') ?? deciding;
  journey.drop(
    { ...at, entry: `${sysctl} = 0` },
    { reason: 'forwarding-off', sysctl },
    `It does not forward IPv${packet.family} packets${device ? ` from ${device}` : ''}`,
  );
  return false;
}

function leave(journey: Journey, node: NodeView, packet: Packet, via: RouteChoice, inDevice: string | undefined): Next {
  const outDevice = via.route.type === 'local' ? 'lo' : via.device;
  const leaving = filter(journey, node, packet, { hook: 'postrouting', inDevice, outDevice, gateway: via.gateway });
  if (!leaving) return undefined;
  if (via.route.type === 'local') return { to: 'receive', node, packet: leaving, device: 'lo' };
  return { to: 'transmit', node, packet: leaving, via };
}

/** Lets IPVS take the packet, if the address is one of its services. It then starts afresh, as the node's own. */
function throughIpvs(
  journey: Journey,
  node: NodeView,
  packet: Packet,
  passage: Passage & { hook: 'input' | 'output' },
): Next | 'not-ipvs' {
  const service = ipvsServiceFor(node, packet);
  if (!service) return 'not-ipvs';
  const reaching = filter(journey, node, packet, { ...passage, until: IPVS_PRIORITY[passage.hook] });
  const balanced = reaching && balance(journey, node, reaching, service);
  return balanced && { to: 'send', node, packet: balanced };
}

function deliverLocally(journey: Journey, { node, device, bridge }: StepTo<'receive'>, arriving: Packet): Next {
  const passage = {
    hook: 'input',
    inDevice: device,
    outDevice: '',
    bridge: bridge?.isFiltered ? 'entered' : undefined,
  } as const;
  const taken = throughIpvs(journey, node, arriving, passage);
  if (taken !== 'not-ipvs') return taken;
  const packet = filter(journey, node, arriving, passage);
  if (!packet) return undefined;
  const wrapping = journey.wrappings.at(-1);
  if (wrapping) return { to: 'decapsulate', node, packet, wrapping };
  if (isUntranslated(journey, packet) && localRoute(node, packet.destination)?.device === 'kube-ipvs0') {
    return dropUnserved(journey, { node, stage: 'service', packet }, 'no-service-rule');
  }
  journey.pass({ node, stage: 'deliver', packet }, 'The node takes it');
  return { to: 'arrive', place: { kind: 'host', node: node.name, address: packet.destination }, packet };
}

function withServiceAssumed(journey: Journey, node: NodeView, packet: Packet | undefined): Packet | undefined {
  if (!packet || !isUntranslated(journey, packet) || seesServiceRules(node, packet)) return packet;
  return assumeBackend(journey, node, packet);
}

/** A bridge keeps a translated packet to itself if its new destination is behind another of its ports. */
function backIntoBridge(journey: Journey, node: NodeView, packet: Packet, device: string, via: RouteChoice): Next {
  if (packet.family === 4 && node.sysctl(deviceSetting(4, device, 'forwarding')) === '0') {
    journey.unknown(
      { node, stage: 'bridge', packet },
      'Forwarding is off, so whether it is bridged depends on the kernel',
    );
  }
  return validateSource(journey, node, packet, device, via)
    ? crossBridge(journey, node, packet, device, true)
    : undefined;
}

export function receive(journey: Journey, step: StepTo<'receive'>): Next {
  const { node, device, bridge } = step;
  if (isOpaque(node, step.packet)) return { to: 'guess', node, packet: step.packet };
  if (!device)
    journey.unknown({ node, stage: 'link', packet: step.packet }, 'The device that it comes in on is not known');
  const entered = bridge?.isFiltered ? 'entered' : undefined;
  const entering = { hook: 'prerouting', inDevice: device, outDevice: '', bridge: entered } as const;
  const filtered = filterThrough(journey, node, step.packet, [{ ...entering, layer: { device } }, entering]);
  const packet = withServiceAssumed(journey, node, filtered);
  if (!packet) return undefined;
  if (device === 'lo') return deliverLocally(journey, step, packet);

  const wasRedirected = packet.destination !== step.packet.destination;
  if (device && bridge?.isOnLink && !wasRedirected) return crossBridge(journey, node, packet, device, true);
  if (isImaginedPod(journey, node, packet.destination)) return enterPod(journey, node, packet);
  const via = follow(journey, node, packet, lookupRoute(node, { ...packet, inDevice: device ?? '' }));
  if (!via) return undefined;
  const isForNode = via.route.type === 'local';
  if (device && entered && wasRedirected && !isForNode && via.device === device) {
    return backIntoBridge(journey, node, packet, device, via);
  }
  if (bridge && !passUpFromBridge(journey, node, packet)) return undefined;
  if (!isForNode && !mayForward(journey, node, packet, device)) return undefined;
  if (device && !validateSource(journey, node, packet, device, via)) return undefined;
  if (isForNode) return deliverLocally(journey, step, packet);

  const forwarded = filter(journey, node, packet, {
    hook: 'forward',
    inDevice: device,
    outDevice: via.device,
    bridge: entered,
  });
  return forwarded && leave(journey, node, forwarded, via, device);
}

/** The first look-up for a packet of the node's own, which also gives it a source address. */
function routeOwn(node: NodeView, packet: Packet): { packet: Packet; result: RouteResult } {
  // IPVS keeps the client's address, but does not route by it.
  const source = packet.connection?.ipvs ? undefined : packet.source || undefined;
  const query: RouteQuery = { ...packet, source };
  const result = lookupRoute(node, query);
  if (packet.source) return { packet, result };
  const chosen = result.kind === 'route' ? sourceFor(node, result.choice, packet.destination) : undefined;
  const sourced = {
    ...packet,
    source: chosen ?? internalAddress(node, packet.family) ?? (packet.family === 4 ? '0.0.0.0' : '::'),
  };
  // An IPv4 socket looks again once it has its address, and so meets the policy rules about that address.
  return {
    packet: sourced,
    result: chosen && packet.family === 4 ? lookupRoute(node, { ...query, source: chosen }) : result,
  };
}

export function send(journey: Journey, { node, packet: unrouted }: StepTo<'send'>): Next {
  if (isOpaque(node, unrouted)) return { to: 'guess', node, packet: unrouted };
  const { packet: sourced, result } = routeOwn(node, unrouted);
  if (!unrouted.source && journey.wrappings.length === 0) journey.sender = sourced.source;
  if (!unrouted.source && result.kind === 'route' && !sourceFor(node, result.choice, sourced.destination)) {
    journey.unknown(
      { node, stage: 'route', packet: sourced },
      `Its source is assumed to be ${sourced.source}`,
      'addresses',
    );
  }
  const first = follow(journey, node, sourced, result);
  if (!first) return undefined;
  const passage = {
    hook: 'output',
    inDevice: '',
    outDevice: first.route.type === 'local' ? 'lo' : first.device,
  } as const;
  const taken = throughIpvs(journey, node, sourced, passage);
  if (taken !== 'not-ipvs') return taken;
  const filtered = withServiceAssumed(journey, node, filter(journey, node, sourced, passage));
  if (!filtered) return undefined;
  const { rerouteMark, ...packet } = filtered;
  if (isImaginedPod(journey, node, packet.destination)) return enterPod(journey, node, packet);
  const via =
    rerouteMark === undefined
      ? first
      : follow(journey, node, packet, lookupRoute(node, { ...packet, mark: rerouteMark }));
  return via && leave(journey, node, packet, via, '');
}
