// What the input tells of who is where: nodes by name, and nodes, pods and services by address.
import { BlockList, isIP } from 'node:net';
import type { PodName } from '../capture/command.ts';
import type { Capture, CapturedNode } from '../capture/index.ts';
import type { KubeNode, KubePod, KubeService } from '../wire/index.ts';
import { listOf, onlyOne } from './lists.ts';

/** Devices that hold the gateway of a node's own pods, or lead to one of them. */
const POD_DEVICE = /^(?:cni0|cbr0|kube-bridge|cali\w+|eni\w+|lxc\w+)$/;

/** Devices whose addresses are the same on many machines, or are a service's. */
const SHARED_DEVICE = /^(?:lo|docker0|virbr\d+|br-\w+|kube-ipvs0|nodelocaldns|kube-dummy-if)$/;

/** The addresses that a machine's own output shows it to have, those of its way out first. */
export function ownAddresses({ facts }: CapturedNode): string[] {
  const routes = listOf(facts.routes).filter(({ device }) => !SHARED_DEVICE.test(device ?? ''));
  const uplink = routes.find(({ destination }) => destination === '0.0.0.0/0')?.device;
  const found = [
    ...listOf(facts.addresses).filter(({ device, scope }) => !SHARED_DEVICE.test(device) && scope !== 'link'),
    ...routes.map(({ device, source }) => ({ device, address: source })),
    ...listOf(facts.hnsNetworks).map((network) => ({ device: uplink, address: network.managementIp })),
  ];
  const ranked = found.toSorted((a, b) => Number(b.device === uplink) - Number(a.device === uplink));
  return [...new Set(ranked.flatMap(({ address }) => address ?? []))];
}

function ownPodRanges({ facts }: CapturedNode): string[] {
  const routes = listOf(facts.routes).filter(
    ({ device, type, gateway, table }) => !table && !gateway && (type === 'blackhole' || POD_DEVICE.test(device ?? '')),
  );
  const subnets = listOf(facts.subnetEnv).filter(({ key }) => key.endsWith('_SUBNET'));
  return [...routes.map(({ destination }) => destination), ...subnets.map(({ value }) => value)];
}

function familyName(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

export function rangesOf(cidrs: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [base = '', length] of cidrs.map((cidr) => cidr.split('/'))) {
    if (isIP(base) && /^\d+$/.test(length ?? '')) list.addSubnet(base, Number(length), familyName(base));
  }
  return (address) => list.check(address, familyName(address));
}

class Index<Item> {
  readonly #items = new Map<string, Set<Item>>();

  add(key: string, item: Item): void {
    this.#items.set(key, (this.#items.get(key) ?? new Set()).add(item));
  }

  all(key: string): Item[] {
    return [...(this.#items.get(key) ?? [])];
  }

  /** Undefined also if several have the key. */
  one(key: string): Item | undefined {
    const items = this.#items.get(key);
    return items?.size === 1 ? onlyOne(items) : undefined;
  }
}

function shortName(name: string): string {
  return isIP(name) ? name : (name.toLowerCase().split('.')[0] ?? '');
}

export class Directory {
  /** Those that Kubernetes lists. */
  readonly kubeNodes: readonly KubeNode[];
  readonly names = new Set<string>();
  readonly #cluster: Capture['cluster'];
  readonly #byName = new Index<string>();
  readonly #byShortName = new Index<string>();
  readonly #byAddress = new Index<string>();
  readonly #podRanges: { node: string; holds: (address: string) => boolean }[] = [];
  readonly #pods = new Index<KubePod>();
  readonly #services = new Index<KubeService>();

  constructor({ cluster, nodes }: Capture) {
    this.#cluster = cluster;
    this.kubeNodes = listOf(cluster.nodes);
    for (const { name, internalIps, externalIps, podCidrs } of this.kubeNodes) {
      this.#add(name, [...internalIps, ...externalIps], podCidrs);
    }
    for (const pod of listOf(cluster.pods)) {
      if (pod.node) this.#add(pod.node);
      for (const key of [pod.name, ...pod.ips]) this.#pods.add(key, pod);
    }
    for (const service of listOf(cluster.services)) {
      const { name, namespace, clusterIps, externalIps = [] } = service;
      for (const key of [name, `${name}.${namespace}`, ...clusterIps, ...externalIps]) this.#services.add(key, service);
    }
    for (const [name, node] of nodes) this.learn(name, node);
  }

  learn(name: string, node: CapturedNode = { facts: {} }): void {
    this.#add(name, ownAddresses(node), ownPodRanges(node));
  }

  #add(node: string, addresses: string[] = [], podRanges: string[] = []): void {
    this.names.add(node);
    this.#byName.add(node.toLowerCase(), node);
    this.#byShortName.add(shortName(node), node);
    for (const address of addresses) this.#byAddress.add(address, node);
    if (podRanges.length > 0) this.#podRanges.push({ node, holds: rangesOf(podRanges) });
  }

  /** A prompt shows a short name, `ssh` may take an address, and Kubernetes writes names in lower case. */
  nodeCalled(host: string): string | undefined {
    if (this.names.has(host)) return host;
    return this.#byName.one(host.toLowerCase()) ?? this.#byShortName.one(shortName(host)) ?? this.nodeAt(host);
  }

  /** Undefined also for an address that several nodes have, as under Vagrant. */
  nodeAt(address: string): string | undefined {
    return this.#byAddress.one(address);
  }

  /** The node whose pods have this address. */
  nodeOfPodAt(address: string): string | undefined {
    // A pod on its node's own network is listed with the node's address.
    const listed =
      this.#byAddress.all(address).length > 0 ? undefined : onlyOne(this.#pods.all(address).map((pod) => pod.node));
    return listed ?? onlyOne(this.#podRanges.filter(({ holds }) => holds(address)).map(({ node }) => node));
  }

  /** `deploy/web` and `ds/cilium` stand for one of their pods, which is known only if there is just one. */
  podCalled({ name, namespace }: PodName): KubePod | undefined {
    const owner = /^\w+\/(.+)/.exec(name)?.[1];
    const named = owner
      ? listOf(this.#cluster.pods).filter((pod) => pod.name.startsWith(`${owner}-`))
      : this.#pods.all(name).filter((pod) => pod.name === name);
    return onlyOne(named) ?? onlyOne(named.filter((pod) => pod.namespace === (namespace ?? 'default')));
  }

  isOnHostNetwork({ hostNetwork, ips, node }: KubePod): boolean {
    const addresses = this.kubeNodes.find(({ name }) => name === node)?.internalIps ?? [];
    return hostNetwork ?? ips.some((ip) => addresses.includes(ip) || this.nodeAt(ip) === node);
  }

  /** By an address, or by a name such as `web`, `web.shop` or `web.shop.svc.cluster.local`. */
  service(target: string): KubeService | undefined {
    return this.#services.one(target.replace(/\.svc(?:\..*)?$/, ''));
  }

  /** The node that all of a service's backends run on, if that is known. */
  nodeBehind({ name, namespace }: KubeService): string | undefined {
    const slices = listOf(this.#cluster.endpointSlices).filter(
      (one) => one.service === name && one.namespace === namespace,
    );
    const ready = slices.flatMap(({ endpoints }) => endpoints.filter((endpoint) => endpoint.ready));
    return onlyOne(ready.map(({ node }) => node));
  }

  /** The node that all DNS pods run on, if that is known. */
  get dnsNode(): string | undefined {
    const pods = listOf(this.#cluster.pods).filter(({ name }) => /(?:coredns|kube-dns)-(?!.*autoscaler)/.test(name));
    return onlyOne(pods.map(({ node }) => node));
  }
}
