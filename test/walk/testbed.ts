// The layout as real namespaces: it sends real packets, and reads a node's tables back with podpath's parsers.
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import * as parse from '@podpath/snapshot/parse';
import { AS_CAPTURED, type ClusterState, chunkFacts, type IpFamily, type NodeSource } from '@podpath/snapshot/wire';
import type { Flow } from '../../packages/engine/src/walk/index.ts';
import { type Lab, type Namespace, waitFor } from '../lab/index.ts';
import {
  bridgeAddress,
  CABLES,
  cableAddress,
  FAMILIES,
  hostAddresses,
  macOf,
  NODES,
  nameOf,
  PODS,
  PORTS,
  type PodPlace,
  peerOf,
  SUBNET_LENGTH,
  tunnelAddress,
} from './layout.ts';

const AGENT = fileURLToPath(new URL('agent.mjs', import.meta.url));
const ROUTED_GATEWAY = { 4: '169.254.1.1', 6: 'fe80::1' };
const SEPARATOR = '=====';
/** Redirects would teach a machine routes that no table shows. */
const QUIET_KERNEL = `sysctl -qw ${['all', 'default']
  .flatMap((scope) => [
    `net.ipv4.conf.${scope}.send_redirects=0`,
    `net.ipv4.conf.${scope}.accept_redirects=0`,
    `net.ipv4.conf.${scope}.rp_filter=0`,
    `net.ipv6.conf.${scope}.accept_redirects=0`,
  ])
  .join(' ')}`;

const SOURCES = {
  links: ['ip -d link', parse.parseLinks],
  addresses: ['ip address', parse.parseAddresses],
  routes: ['ip -4 route show table all', (text) => parse.parseRoutes(text, 4)],
  routes6: ['ip -6 route show table all', (text) => parse.parseRoutes(text, 6)],
  rules: ['ip -4 rule', parse.parsePolicyRules],
  rules6: ['ip -6 rule', parse.parsePolicyRules],
  neighbours: ['ip neigh', parse.parseNeighbours],
  fdb: ['bridge fdb', parse.parseFdb],
  sysctls: ['sysctl net.ipv4.ip_forward net.ipv4.conf net.ipv6.conf.all.forwarding net.bridge', parse.parseSysctls],
  iptables: ['iptables-nft-save', parse.parseIptablesSave],
  ip6tables: ['ip6tables-nft-save', parse.parseIptablesSave],
  iptablesLegacy: ['iptables-legacy-save', parse.parseIptablesSave],
  ip6tablesLegacy: ['ip6tables-legacy-save', parse.parseIptablesSave],
  nftables: ['nft list ruleset', parse.parseNftRuleset],
  ipsets: ['ipset save', parse.parseIpsets],
};

type Sender = (flow: Flow, waitMs: number) => Promise<boolean>;

async function startAgent(namespace: Namespace, addresses: string[]): Promise<Sender> {
  const command = [process.execPath, AGENT, JSON.stringify({ ports: PORTS, addresses })];
  const agent = namespace.launch(command, {}, ['pipe', 'pipe', 'inherit']);
  const waiting: ((answered: boolean) => void)[] = [];
  const nextReply = (): Promise<boolean> => new Promise((resolve) => waiting.push(resolve));
  createInterface({ input: agent.stdout }).on('line', (line) => {
    const { id, answered } = JSON.parse(line);
    waiting[id](answered);
  });
  await nextReply();
  return ({ to, protocol, port }, waitMs) => {
    agent.stdin.write(`${JSON.stringify({ id: waiting.length, address: to.address, protocol, port, waitMs })}\n`);
    return nextReply();
  };
}

// Every neighbour entry is permanent, since random rules would also filter neighbour discovery.
function nodeSetup(node: number): string[] {
  const peer = peerOf(node);
  const pods = PODS.filter((pod) => pod.node === node);
  const ofFamily = (family: IpFamily): string[] => [
    ...CABLES.flatMap((device, cable) => [
      `address add ${cableAddress(family, node, cable)}/${SUBNET_LENGTH[family]} dev ${device}`,
      `neigh add ${cableAddress(family, peer, cable)} lladdr ${macOf(peer, device)} dev ${device}`,
    ]),
    `address add ${bridgeAddress(family, node)}/${SUBNET_LENGTH[family]} dev cni0`,
    `address add ${tunnelAddress(family, node)} dev flannel.1`,
    ...pods.map(
      ({ address, mac, isRouted }) => `neigh add ${address[family]} lladdr ${mac} dev ${isRouted ? 'cali0' : 'cni0'}`,
    ),
  ];
  return [
    'link add cni0 type bridge',
    'link add flannel.1 up type vxlan id 1 dstport 8472',
    ...pods
      .filter(({ isRouted }) => !isRouted)
      .flatMap(({ device }) => [
        `link set ${device} master cni0 up`,
        `link set ${device} type bridge_slave hairpin on`,
      ]),
    ...[...CABLES, 'cni0', 'cali0'].map((device) => `link set ${device} address ${macOf(node, device)} up`),
    ...FAMILIES.flatMap(ofFamily),
  ];
}

function podSetup(pod: PodPlace): string[] {
  const { node, isRouted, address, mac } = pod;
  const bridged = PODS.filter((other) => other.node === node && !other.isRouted && other !== pod && !isRouted);
  const ofFamily = (family: IpFamily): string[] => {
    const gateway = isRouted ? ROUTED_GATEWAY[family] : bridgeAddress(family, node);
    return [
      `address add ${address[family]}${isRouted ? '' : `/${SUBNET_LENGTH[family]}`} dev eth0`,
      `neigh add ${gateway} lladdr ${macOf(node, isRouted ? 'cali0' : 'cni0')} dev eth0`,
      ...bridged.map((other) => `neigh add ${other.address[family]} lladdr ${other.mac} dev eth0`),
      `route add default via ${gateway} dev eth0 onlink`,
    ];
  };
  return [`link set eth0 address ${mac} up`, ...FAMILIES.flatMap(ofFamily)];
}

export class Testbed {
  readonly hosts = new Map<number, Namespace>();
  /** By a node's name, or a pod's address. */
  readonly #senders = new Map<string, Sender>();

  async build(lab: Lab): Promise<void> {
    const machine = async (name: string): Promise<Namespace> => {
      const namespace = await lab.namespace(name);
      await namespace.sh(QUIET_KERNEL);
      return namespace;
    };
    for (const node of NODES) this.hosts.set(node, await machine(nameOf(node)));
    for (const device of CABLES) await this.hosts.get(1).cable(device, this.hosts.get(2), device);
    const addPod = async (pod: PodPlace): Promise<void> => {
      const namespace = await machine('pod');
      await this.hosts.get(pod.node).cable(pod.device, namespace, 'eth0');
      await this.hosts.get(pod.node).ip(`link set ${pod.device} up`);
      await namespace.ip(...podSetup(pod));
      const sender = await startAgent(namespace, Object.values(pod.address));
      for (const address of Object.values(pod.address)) this.#senders.set(address, sender);
    };
    await Promise.all(PODS.map(addPod));
    for (const [node, host] of this.hosts) await host.ip(...nodeSetup(node));
    for (const [node, host] of this.hosts) {
      await waitFor(
        'the links to come up',
        async () => !/state (DOWN|LOWERLAYERDOWN)/.test(await host.ip('link show up')),
      );
      const addresses = FAMILIES.flatMap((family) => hostAddresses(family, node));
      this.#senders.set(nameOf(node), await startAgent(host, addresses));
    }
  }

  /** Whether a real packet gets its reply. */
  send(flow: Flow, waitMs: number): Promise<boolean> {
    return this.#senders.get(flow.from.kind === 'host' ? flow.from.node : flow.from.address)(flow, waitMs);
  }

  /** The cluster as podpath would see it, and the text that it was read from. */
  async read(): Promise<{ state: ClusterState; dump: string }> {
    const sources = Object.entries(SOURCES);
    const commands = sources.map(([, [command]]) => `${command}; echo ${SEPARATOR}`);
    const dumps = await Promise.all([...this.hosts.values()].map((host) => host.sh(...commands)));
    const nodes = NODES.map((node, index): [string, NodeSource] => {
      const texts = dumps[index].split(`${SEPARATOR}\n`);
      const facts = Object.fromEntries(sources.map(([fact, [, read]], at) => [fact, read(texts[at])]));
      return [nameOf(node), { facts: chunkFacts(facts), lastSeenAt: 0 }];
    });
    const pods = PODS.map(({ node, device, address }) => ({
      namespace: 'default',
      name: `${device}-${node}`,
      node: nameOf(node),
      ips: Object.values(address),
      status: 'Running',
    }));
    const state = {
      at: 0,
      ...AS_CAPTURED,
      nodes: new Map(nodes),
      cluster: { facts: chunkFacts({ pods }), lastSeenAt: 0 },
    };
    return { state, dump: dumps.join('\n') };
  }
}
