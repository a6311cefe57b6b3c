// The walk against the kernel itself. Each round gives two nodes new random tables, reads them back, and compares
// the walk with `ip route get` and with real packets. PODPATH_TEST_SEED chooses other tables.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { IpFamily } from '@podpath/snapshot/wire';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { ClusterView } from '../../packages/engine/src/view/index.ts';
import { type Flow, lookupRoute, type RouteQuery, sourceFor, walk } from '../../packages/engine/src/walk/index.ts';
import { Lab, NEEDS_NETWORK } from '../lab/index.ts';
import { describeWith, FULL } from '../support/requirements.ts';
import { Dice } from './dice.ts';
import {
  DEVICES,
  everyAddress,
  FAMILIES,
  hostAddresses,
  MARKS,
  NODES,
  nameOf,
  PODS,
  PORTS,
  peerOf,
  serviceAddresses,
} from './layout.ts';
import { randomIpsets, randomIptables } from './random-iptables.ts';
import { randomNftables } from './random-nftables.ts';
import { randomRouting, randomSettings, randomTunnel } from './random-routing.ts';
import { Testbed } from './testbed.ts';

const ROUNDS = FULL ? 100 : 20;
const PACKETS_A_ROUND = 60;
const QUERIES_A_TABLE = 25;
/** A busy machine must not make a reply look lost, so one that the walk expects gets ample time. */
const WAIT_MS = { delivered: 5000, dropped: 100 };
const REFUSALS = { 'Invalid argument': 'blackhole', 'Permission denied': 'prohibit' };

const PROGRAMS = [...NEEDS_NETWORK.programs, 'nft', 'ipset', 'conntrack', 'iptables-legacy', 'iptables-nft'];

const feed = (command: string, lines: string[]): string => `${command} <<'END'\n${lines.join('\n')}\nEND`;

function randomTables(dice: Dice, node: number): string[] {
  const tunnel = randomTunnel(dice, node);
  const natBackends = [
    dice.pick(['nft', 'legacy', 'native']),
    dice.maybe(0.15, dice.pick(['nft', 'legacy', 'native'])),
  ];
  const iptables = (family: IpFamily, backend: string): string =>
    feed(
      `${family === 4 ? 'iptables' : 'ip6tables'}-${backend}-restore`,
      randomIptables({ dice, family, node }, natBackends.includes(backend)),
    );
  return [
    feed('ip -batch -', tunnel.ip),
    feed('bridge -batch -', tunnel.bridge),
    // The kernel refuses a few random routes. What counts is what it then shows.
    ...FAMILIES.map((family) => feed(`! ip -${family} -force -batch - 2>/dev/null`, randomRouting(dice, family, node))),
    `sysctl -qw ${randomSettings(dice).join(' ')}`,
    feed('ipset -exist restore', randomIpsets(dice)),
    ...FAMILIES.flatMap((family) => [iptables(family, 'nft'), iptables(family, 'legacy')]),
    feed('nft -f -', randomNftables(dice, node, natBackends.includes('native'))),
    'conntrack -F 2>/dev/null',
  ];
}

function randomFlow(dice: Dice): Flow {
  const family = dice.pick([4, 4, 6] as const);
  const pod = () => {
    const { node, address } = dice.pick(PODS);
    return { kind: 'pod', node: nameOf(node), address: address[family] } as const;
  };
  const host = () => {
    const node = dice.pick(NODES);
    return { kind: 'host', node: nameOf(node), address: dice.pick(hostAddresses(family, node)) } as const;
  };
  const service = () => ({ kind: 'service', address: dice.pick(serviceAddresses(family)) }) as const;
  const from = dice.chance(0.7) ? pod() : ({ kind: 'host', node: nameOf(dice.pick(NODES)) } as const);
  const to = dice.oneOf<Flow['to']>(pod, pod, pod, host, service);
  if (to.address === from.address) return randomFlow(dice);
  const protocol = to.kind !== 'service' && dice.chance(0.08) ? 'icmp' : dice.pick(['tcp', 'udp'] as const);
  return { from, to, protocol, port: protocol === 'icmp' ? undefined : dice.pick(PORTS) };
}

function randomQuery(dice: Dice, family: IpFamily, node: number): RouteQuery {
  const isForwarded = dice.chance(0.5);
  const foreign = [...PODS.map(({ address }) => address[family]), ...hostAddresses(family, peerOf(node))];
  const ownSource = dice.chance(0.5) ? dice.pick(hostAddresses(family, node)) : undefined;
  return {
    destination: dice.pick(everyAddress(family)),
    source: isForwarded ? dice.pick(foreign) : ownSource,
    inDevice: isForwarded ? dice.pick(DEVICES) : undefined,
    mark: dice.chance(0.5) ? Number(dice.pick(MARKS)) : 0,
    protocol: 'udp',
    sourcePort: 40_000,
    destinationPort: dice.pick(PORTS),
  };
}

function asRouteGet({
  destination,
  source,
  inDevice,
  mark,
  protocol,
  sourcePort,
  destinationPort,
}: RouteQuery): string {
  const origin = `${source ? `from ${source}` : ''} ${inDevice ? `iif ${inDevice}` : ''}`;
  return `route get ${destination} ${origin} mark ${mark} ipproto ${protocol} sport ${sourcePort} dport ${destinationPort}`;
}

/** One answer for each query, in the words of `walksRoute`. */
async function kernelsRoutes(host, family: IpFamily, queries: RouteQuery[]): Promise<string[]> {
  const input = `${queries.map(asRouteGet).join('\n')}\n`;
  const { stdout, stderr } = await host.attempt(['ip', `-${family}`, '-json', '-force', '-batch', '-'], { input });
  const errors = new Map(
    [...stderr.matchAll(/answers: (.*)\nCommand failed -:(\d+)/g)].map(([, error, line]) => [line - 1, error]),
  );
  const found = stdout.split('\n').filter((line) => line.includes('"dst"'));
  return queries.map(({ source }, index) => {
    if (errors.has(index)) return REFUSALS[errors.get(index)] ?? 'unreachable';
    const [{ type, dev, gateway, prefsrc }] = JSON.parse(found.shift());
    return type === 'local' ? 'local' : `dev ${dev} via ${gateway} src ${source ?? prefsrc}`;
  });
}

function walksRoute(node, query: RouteQuery): string {
  const result = lookupRoute(node, query);
  if (result.doubt) return 'unknown';
  if (result.kind !== 'route') return result.kind === 'rejected' ? result.type : 'unreachable';
  const { route, device, gateway } = result.choice;
  const source = query.source ?? sourceFor(node, result.choice, query.destination);
  return route.type === 'local' ? 'local' : `dev ${device} via ${gateway} src ${source}`;
}

describeWith({ root: true, programs: PROGRAMS }, 'the walk, against the kernel', () => {
  const lab = new Lab();
  const testbed = new Testbed();
  const dice = new Dice();
  const packets = [];
  const routes = [];

  async function comparePackets(view: ClusterView) {
    const flows = Array.from({ length: PACKETS_A_ROUND }, () => randomFlow(dice));
    const compare = async (flow: Flow) => {
      const { outcome, drop, hops } = walk(view, flow);
      const verdict = drop?.afterUnknown ? 'unknown' : outcome;
      const isWrong =
        verdict !== 'unknown' && (await testbed.send(flow, WAIT_MS[verdict])) !== (verdict === 'delivered');
      const steps = hops.map(({ node, text, entry = '' }) => `${node}: ${text} | ${entry}`);
      return { verdict, isWrong, reason: drop?.reason, flow: JSON.stringify(flow), steps };
    };
    return Promise.all(flows.map(compare));
  }

  async function compareRoutes(view: ClusterView, node: number) {
    const host = testbed.hosts.get(node);
    // `ip route get` would otherwise also answer for these settings, which the packets have tested.
    const open = ['all', ...DEVICES].flatMap((device) => [
      `net/ipv4/conf/${device}/rp_filter=0`,
      `net/ipv4/conf/${device}/forwarding=1`,
    ]);
    await host.run(['sysctl', '-qw', ...open]);
    const results = [];
    for (const family of FAMILIES) {
      const queries = Array.from({ length: QUERIES_A_TABLE }, () => randomQuery(dice, family, node));
      for (const [index, kernel] of (await kernelsRoutes(host, family, queries)).entries()) {
        const verdict = walksRoute(view.node(nameOf(node)), queries[index]);
        results.push({
          verdict,
          isWrong: verdict !== 'unknown' && verdict !== kernel,
          kernel,
          node,
          query: asRouteGet(queries[index]),
        });
      }
    }
    return results;
  }

  async function playRound() {
    const scripts = NODES.map((node) => randomTables(dice, node));
    await Promise.all(NODES.map((node, index) => testbed.hosts.get(node).sh(...scripts[index])));
    const { state, dump } = await testbed.read();
    const view = new ClusterView(state);
    const sent = await comparePackets(view);
    const asked = [...(await compareRoutes(view, 1)), ...(await compareRoutes(view, 2))];
    const wrong = [...sent, ...asked].filter(({ isWrong }) => isWrong);
    if (wrong.length > 0) {
      const tables = join(mkdtempSync(join(tmpdir(), 'podpath-walk-')), 'tables.txt');
      writeFileSync(tables, dump);
      for (const result of wrong) result.tables = tables;
    }
    packets.push(...sent);
    routes.push(...asked);
  }

  function unknownShare(what: string, results): number {
    const unknown = results.filter(({ verdict }) => verdict === 'unknown').length;
    console.log(
      `${results.length} ${what} on ${ROUNDS} sets of tables: ${unknown} unknown (${((100 * unknown) / results.length).toFixed(1)}%)`,
    );
    return unknown / results.length;
  }

  beforeAll(async () => {
    await testbed.build(lab);
    for (let round = 0; round < ROUNDS; round++) await playRound();
  }, ROUNDS * 10_000);
  afterAll(() => lab.close());

  it('finds the route that `ip route get` does', () => {
    expect(routes.filter(({ isWrong }) => isWrong)).toEqual([]);
    expect(unknownShare('route look-ups', routes)).toBeLessThan(0.02);
  });

  it("gives a real packet's verdict, or none", () => {
    expect(packets.filter(({ isWrong }) => isWrong)).toEqual([]);
    expect(unknownShare('packets', packets)).toBeLessThan(0.2);
  });

  it('has met both verdicts often, and drops of many kinds', () => {
    const judged = packets.filter(({ verdict }) => verdict !== 'unknown');
    const delivered = judged.filter(({ verdict }) => verdict === 'delivered');
    expect(delivered.length / judged.length).toBeGreaterThan(0.2);
    expect(delivered.length / judged.length).toBeLessThan(0.8);
    expect(new Set(judged.flatMap(({ reason }) => reason ?? [])).size).toBeGreaterThan(7);
  });
});
