import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseChunk, reportSchema } from '../schema/index.ts';
import { CAPTURE_NAMES, CAPTURES, captureOf, factsOf, lines } from '../testing/captures.ts';
import { chunkHash, entriesOf } from '../wire/index.ts';
import { captureToReports, readCapture, stateOfCapture } from './index.ts';

function expectAcceptable(reports) {
  for (const report of reports) expect(reportSchema.parse(report)).toEqual(report);
  const chunks = reports.flatMap((report) => report.chunks);
  chunks.forEach(parseChunk);
  const { cluster, nodes } = reports.at(-1);
  const named = [cluster, ...nodes.map((node) => node.facts)].flatMap(Object.values).flat();
  expect(new Set(chunks.map(chunkHash))).toEqual(new Set(named));
}

it.each(CAPTURE_NAMES)('%s is read whole, and gives reports that the service accepts', (name) => {
  const capture = readCapture(join(CAPTURES, name));
  expect(JSON.stringify([capture.cluster, ...capture.nodes])).not.toMatch(/"(?:notCollected|unparsed|masked)"/);
  expectAcceptable(captureToReports(capture, 0));
});

it('sends the chunks of a large capture ahead of it', () => {
  const chains = Array.from({ length: 5000 }, (_, index) => ({
    table: 'nat',
    name: `c${index}`,
    rules: ['é'.repeat(500)],
  }));
  const reports = captureToReports({ cluster: {}, nodes: new Map([['a', { facts: { iptables: chains } }]]) });
  expect(reports.map((report) => report.kind)).toEqual(['chunks', 'chunks', 'capture']);
  for (const report of reports) expect(Buffer.byteLength(JSON.stringify(report))).toBeLessThanOrEqual(2_000_000);
  expectAcceptable(reports);
});

it('gives a timeless state, in which nodes share equal chunks', () => {
  const sysctl = lines('net.ipv4.ip_forward = 1', 'net.netfilter.nf_conntrack_count = 5');
  const state = stateOfCapture(captureOf({ 'nodes/a/sysctl': sysctl, 'nodes/__proto__/sysctl': sysctl }), 7);
  const [first, second] = state.nodes.values();
  expect(state).toEqual({ at: 7, timeless: true, collectedByHand: true, probedByHand: true, nodes: expect.any(Map) });
  expect(first).toMatchObject({ lastSeenAt: 7, gauges: { conntrackCount: 5 } });
  expect(entriesOf(first.facts.sysctls)).toBe(entriesOf(second.facts.sysctls));
});

describe("a node's folder", () => {
  it('may hold unrelated files', () => {
    const litter = ['.DS_Store', 'README.md', 'ip-route~', 'ip-route.txt.bak', '#ip-route#'];
    const paths = ['', 'cluster/', 'nodes/', 'nodes/a/', 'nodes/a/cni/'].flatMap((folder) =>
      litter.map((name) => folder + name),
    );
    const clean = { 'nodes/a/ip-route': 'default dev a' };
    expect(captureOf({ ...clean, ...Object.fromEntries(paths.map((path) => [path, '\0'])) })).toEqual(captureOf(clean));
  });

  it('takes the name that Kubernetes gives the node', () => {
    const capture = captureOf({ 'cluster/nodes': 'NAME INTERNAL-IP\nwin-1 10.0.0.1', 'nodes/WIN-1/hns-network': '' });
    expect([...capture.nodes.keys()]).toEqual(['win-1']);
  });

  it('finds the IPv6 routes in a dump of all tables', () => {
    expect(factsOf({ 'ip-route': lines('default dev a', 'fd00::/64 dev a') }).routes6).toEqual([
      { destination: 'fd00::/64', device: 'a' },
    ]);
  });

  it('takes the device of a table from the pasted command', () => {
    const pasted = lines('[root@a ~]# bridge fdb show dev flannel.1', '02:00:00:00:00:01 dst 192.0.2.1 self permanent');
    expect(factsOf({ 'bridge-fdb': pasted }).fdb).toMatchObject([{ device: 'flannel.1' }]);
  });

  it("counts iptables-nft's tables once", () => {
    const ruleset = lines(
      'table ip filter {',
      'chain INPUT {',
      'type filter hook input priority 0; policy drop;',
      '}',
      '}',
    );
    const dump = lines('*filter', ':INPUT DROP [0:0]', 'COMMIT');
    expect(factsOf({ 'nft-ruleset': ruleset, 'iptables-save': dump }).nftables).toEqual([]);
    expect(factsOf({ 'nft-ruleset': ruleset }).nftables).toHaveLength(1);
  });
});
