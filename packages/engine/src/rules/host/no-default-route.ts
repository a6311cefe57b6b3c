import type { IpFamily, NextHop } from '@podpath/snapshot/wire';
import { type Attachment, cniOf, deviceHolding, isOnLink, knownDevice, primaryAddress } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, investigate, NO_DISRUPTION, onNodes, sh } from '../../fixes/index.ts';
import {
  type ClusterView,
  distinct,
  dnsNodes,
  hurtsTraffic,
  meaningOf,
  type NodeView,
  noted,
  type Probe,
} from '../../view/index.ts';
import { routeWords } from '../pod-routes.ts';
import { ANY_OUTSIDE_ADDRESS, serviceAddressOf } from '../probe-flows.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, podsReachPeers, touching, whereOf } from '../suspects.ts';

interface Stranded extends Suspect {
  family: IpFamily;
}

/** The address that a node must have a route to, for a probe at which it is one end. */
function farAddress(view: ClusterView, node: NodeView, probe: Probe): string | undefined {
  const outside = ANY_OUTSIDE_ADDRESS[probe.family];
  if (probe.from === node.name) {
    if (probe.kind === 'egress' || probe.kind === 'load-balancer') return probe.address ?? outside;
    // A host routes to a service address before the address is translated.
    if (probe.kind === 'host-service') return serviceAddressOf(view, probe) ?? outside;
    if (probe.kind === 'dns-upstream') return dnsNodes(view).includes(node.name) ? outside : undefined;
  }
  const peer = probe.from === node.name ? probe.to : probe.from;
  return peer === node.name ? undefined : cniOf(view).attachment(peer, probe.family)?.endpoint;
}

function lacksRoute(node: NodeView, address: string): boolean {
  return node.routesTo(address)?.every((route) => route.type !== undefined) === true;
}

/** The gateway of the node's pods, if the host stands in for it and cannot, for want of a route to it. */
function deadPodGateway(view: ClusterView, node: NodeView, family: IpFamily): string | undefined {
  if (family !== 4 || podsReachPeers(view, node.name, family)) return undefined;
  const gateways = distinct(node.entries('routes')?.map(({ device }) => knownDevice(device)?.proxiedGateway) ?? []);
  return gateways.find((gateway) => lacksRoute(node, gateway));
}

/** Whether a pod of the node has to send for the probe to pass, be it the request or the reply. */
function needsPodOn(node: NodeView, probe: Probe): boolean {
  const { sentFrom, target } = meaningOf(probe);
  const answers = probe.to === node.name && (target === 'pod' || target === 'service' || probe.kind === 'dns-direct');
  return answers || (probe.from === node.name && sentFrom === 'pod');
}

const lacksDefaultRoute = noted(
  ({ node, family }: Attachment) => node.defaultRoutes(family)?.some((route) => route.type === undefined) === false,
);

function strandedOn(view: ClusterView, { node, family }: Attachment, failing: readonly Probe[]): Stranded[] {
  const own = primaryAddress(node, family);
  // A pasted table that lacks even the node's own subnet was cut down, as by grep.
  if (!own || !isOnLink(node, own)) return [];
  const gateway = deadPodGateway(view, node, family);
  const explains = touching(failing, node.name).filter((probe) => {
    if (probe.family !== family) return false;
    const address = farAddress(view, node, probe);
    return (address !== undefined && lacksRoute(node, address)) || (gateway !== undefined && needsPodOn(node, probe));
  });
  const cutsPodsOff = gateway !== undefined && explains.some(({ kind }) => kind === 'pod');
  const forPods = ` Without a route to ${gateway}, its pods' gateway, it does not answer their ARP requests, so they can send nothing.`;
  const text = `No routing table of ${node.name} has an IPv${family} default route.${cutsPodsOff ? forPods : ''}`;
  return [{ node: node.name, family, text, explains: explains.some(hurtsTraffic) ? explains : [] }];
}

/** The gateways of the nodes that have one. Those on the same subnet are likely to be right for this node too. */
function gatewaysIn(view: ClusterView, family: IpFamily): string[] {
  return distinct(view.nodes.map((node) => node.defaultRoutes(family)?.find((route) => !route.table)?.gateway));
}

function nextHopFor(node: NodeView, family: IpFamily, gateways: readonly string[]): NextHop {
  const gateway = gateways.find((address) => isOnLink(node, address));
  const device = gateway ? node.routesTo(gateway)?.[0]?.device : deviceHolding(node, primaryAddress(node, family));
  return { gateway, device };
}

function fixFor(view: ClusterView, suspects: Stranded[]): FixStep[] {
  const gateways = { 4: gatewaysIn(view, 4), 6: gatewaysIn(view, 6) };
  const hops = suspects.flatMap(({ node: name, family }) => {
    const node = view.node(name);
    return node ? [{ node: name, family, ...nextHopFor(node, family, gateways[family]) }] : [];
  });
  const work = hops.flatMap(({ node, family, gateway, device }) => {
    if (!gateway || !device) return [];
    const route = sh`default via ${gateway} dev ${device}`;
    // A default route that refuses packets would be overwritten, so the undo puts it back.
    const refusing =
      view
        .node(node)
        ?.defaultRoutes(family)
        ?.filter(({ table, metric }) => !table && !metric) ?? [];
    const undo = [
      `ip -${family} route del ${route}`,
      ...refusing.map((old) => sh`ip -${family} route add ${routeWords(old)}`),
    ];
    return [{ node, commands: [`ip -${family} route replace ${route}`], undo }];
  });
  const title = 'Add the default route that other nodes on its subnet use';
  return [
    ...onNodes({ purpose: 'now', title, disruption: NO_DISRUPTION }, work),
    ...investigate(
      'Find the gateway, then add the route with `ip route add default via GATEWAY`',
      namesOf(hops.filter(({ gateway }) => !gateway)),
      [
        'ip neigh',
        'grep -rsiE "gateway|router|via" /etc/netplan /etc/network /etc/NetworkManager /run/systemd/netif/leases',
      ],
      "The node's network settings or its DHCP lease name the gateway.",
    ),
    elsewhere({
      purpose: 'lasting',
      title:
        "Put the route in the node's network settings or its DHCP lease. Kubernetes needs one even in a network with no way out, where any next hop will do",
      disruption: 'Applying network settings may take the link down for a moment.',
    }),
  ];
}

export const noDefaultRoute: Rule = {
  id: 'no-default-route',
  title: 'A node has no default route',
  group: 'host',
  firesWhen:
    'A node has no default route in any table, and probes fail that need one: from the host to services, to the outside, to peers on other subnets, or of pods whose gateway the host stands in for.',
  lookAlikes: ['No default route for an IP family that the cluster does not use.', 'A pasted part of a routing table.'],
  remedy: 'Add the route, with the gateway of its neighbours where they have one, and keep it in the network settings.',
  needs: { node: ['routes'] },
  causedByUpgradeOf: ['os'],
  check({ view, unclaimed }) {
    const lacking = cniOf(view).attachments.filter(lacksDefaultRoute);
    return caseOf(
      lacking.flatMap((at) => strandedOn(view, at, unclaimed)),
      (suspects) => ({
        seenIn: { node: ['routes', 'routes6'] },
        summary: `There is no default route on ${whereOf(suspects)}, so nothing beyond the node's own networks can be reached from there.`,
        fix: fixFor(view, suspects),
      }),
    );
  },
};
