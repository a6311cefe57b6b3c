import { z } from 'zod';
import type { NodeEntries, ProbeKind } from '../wire/index.ts';
import { datapathSchemas } from './datapath-entries.ts';
import { lossSchemas } from './loss-entries.ts';
import {
  address,
  cidr,
  count,
  type EntrySchemas,
  fitsAddress,
  isAddress,
  mac,
  marker,
  name,
  port,
  text,
} from './values.ts';

type Schemas<Names extends keyof NodeEntries> = EntrySchemas<Pick<NodeEntries, Names>>;

function routingSchemas(): Schemas<'routes' | 'routes6' | 'rules' | 'rules6' | 'neighbours' | 'fdb'> {
  const nextHop = z.object({ gateway: address.optional(), device: text.optional() });
  const route = nextHop.extend({
    destination: cidr,
    table: text.optional(),
    type: text.optional(),
    nextHops: z.array(nextHop).optional(),
    source: address.optional(),
    metric: count.optional(),
    mtu: count.optional(),
    protocol: text.optional(),
    scope: text.optional(),
    onlink: marker,
    linkDown: marker,
    abridged: marker,
    unparsed: text.optional(),
  });
  const rule = z.object({
    priority: count,
    action: z.enum(['lookup', 'goto', 'nop', 'blackhole', 'unreachable', 'prohibit']),
    table: text.optional(),
    goto: count.optional(),
    not: marker,
    from: cidr.optional(),
    to: cidr.optional(),
    inDevice: text.optional(),
    outDevice: text.optional(),
    mark: count.optional(),
    markMask: count.optional(),
    ipProtocol: text.optional(),
    sourcePort: text.optional(),
    destinationPort: text.optional(),
    suppressPrefixLength: count.optional(),
    unparsed: text.optional(),
  });
  return {
    routes: route,
    routes6: route,
    rules: rule,
    rules6: rule,
    neighbours: z.object({ address, device: text, mac: mac.optional(), state: text }),
    fdb: z.object({
      mac,
      device: text,
      destination: address.optional(),
      port: port.optional(),
      vni: count.optional(),
      master: text.optional(),
      permanent: marker,
    }),
  };
}

function deviceSchemas(): Schemas<
  'links' | 'podLinks' | 'addresses' | 'podAddresses' | 'wireguardDevices' | 'wireguardPeers' | 'offloads' | 'drivers'
> {
  const link = z.object({
    name,
    up: z.boolean(),
    state: text.optional(),
    mtu: count.optional(),
    mac: mac.optional(),
    kind: text.optional(),
    master: text.optional(),
    tunnel: z
      .object({ vni: count.optional(), port: port.optional(), local: address.optional(), device: text.optional() })
      .optional(),
  });
  const deviceAddress = z
    .object({ device: text, address, prefixLength: count, scope: text.optional(), secondary: marker })
    .refine((entry) => fitsAddress(entry.prefixLength, entry.address), 'has a prefix longer than its address');
  return {
    links: link,
    podLinks: link,
    addresses: deviceAddress,
    podAddresses: deviceAddress,
    wireguardDevices: z.object({
      device: text,
      publicKey: text.optional(),
      port: port.optional(),
      mark: count.optional(),
    }),
    wireguardPeers: z.object({
      device: text,
      publicKey: name,
      endpoint: z.object({ address, port }).optional(),
      allowedIps: z.array(cidr),
      keepaliveSeconds: count.optional(),
    }),
    offloads: z.object({ device: text, features: z.record(text, z.boolean()) }),
    drivers: z.object({ device: text, driver: text, version: text.optional() }),
  };
}

function firewallSchemas(): Schemas<
  'iptables' | 'ip6tables' | 'iptablesLegacy' | 'ip6tablesLegacy' | 'nftables' | 'ipsets' | 'ipvs'
> {
  const lines = z.array(text);
  const chain = z.object({ table: text, name: text, policy: text.optional(), rules: lines });
  const nftName = z.object({ family: text, table: text, name: text, dormant: marker });
  const hook = z.object({ type: text, hook: text, priority: z.int(), policy: text, device: text.optional() });
  return {
    iptables: chain,
    ip6tables: chain,
    iptablesLegacy: chain,
    ip6tablesLegacy: chain,
    nftables: z.discriminatedUnion('kind', [
      nftName.extend({ kind: z.literal('chain'), hook: hook.optional(), rules: lines }),
      nftName.extend({ kind: z.enum(['set', 'map']), type: text, flags: lines.optional(), elements: lines }),
    ]),
    ipsets: z.object({ name: text, type: text, members: lines }),
    ipvs: z.object({
      protocol: z.enum(['tcp', 'udp', 'sctp']),
      address,
      port,
      backends: z.array(z.object({ address, port, weight: count })),
    }),
  };
}

function windowsSchemas(): Schemas<'hnsNetworks' | 'hnsEndpoints' | 'hnsLoadBalancers'> {
  const subnet = z.object({ prefix: cidr, vni: count.optional() });
  return {
    hnsNetworks: z.object({
      id: text,
      name: text,
      type: text,
      managementIp: address.optional(),
      routerMac: mac.optional(),
      subnets: z.array(subnet.extend({ gateway: address.optional() })),
      remoteSubnets: z.array(subnet.extend({ providerAddress: address.optional(), routerMac: mac.optional() })),
    }),
    hnsEndpoints: z.object({
      id: text,
      networkId: text.optional(),
      address: address.optional(),
      mac: mac.optional(),
      remote: z.boolean(),
      natExceptions: z.array(z.array(cidr)),
      routes: z.array(z.object({ prefix: cidr, encapsulated: z.boolean() })),
    }),
    hnsLoadBalancers: z.object({
      id: text,
      vips: z.array(address),
      sourceVip: address.optional(),
      ports: z.array(
        z.object({ protocol: text.optional(), internalPort: port.optional(), externalPort: port.optional() }),
      ),
      endpointIds: z.array(text),
      applied: z.boolean().optional(),
    }),
  };
}

function probeSchemas(): Schemas<'probe' | 'probes' | 'heard'> {
  // A newer reporter may send a kind that this release has never heard of. It is stored, and no rule asks for it.
  const kind = name as unknown as z.ZodType<ProbeKind>;
  return {
    probe: z.object({ running: z.boolean(), podAddresses: z.array(address), podPort: port.optional(), hostPort: port }),
    probes: z.object({
      kind,
      to: name.optional(),
      address: address.optional(),
      result: z.enum(['ok', 'fail', 'sent']),
      neverPassed: marker,
    }),
    heard: z.object({ kind, from: name, address: address.optional() }),
  };
}

export function nodeEntrySchemas(): EntrySchemas<NodeEntries> {
  const setting = z.object({ key: text, value: text });
  const resolver = z.object({ nameservers: z.array(address), search: z.array(text) });
  return {
    ...routingSchemas(),
    ...deviceSchemas(),
    ...firewallSchemas(),
    ...windowsSchemas(),
    ...probeSchemas(),
    ...lossSchemas(),
    ...datapathSchemas(),
    host: z.object({
      os: z.enum(['linux', 'windows']),
      kernel: text.optional(),
      osImage: text.optional(),
      bootId: text.optional(),
    }),
    sysctls: setting,
    subnetEnv: setting,
    resolver,
    podResolver: resolver,
    sockets: z.object({
      protocol: z.enum(['tcp', 'udp']),
      address: text.refine((value) => value === '*' || isAddress(value), 'must be an IP address, or *'),
      port,
    }),
    cniFiles: z.object({ name: text, config: z.record(text, z.unknown()).optional() }),
  };
}
