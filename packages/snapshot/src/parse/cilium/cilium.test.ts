import { expect, it } from 'vitest';
import { captureOf, filesOf, lines } from '../../testing/captures.ts';
import { parseAgentStatus, parseDatapathDrops, parseIpcache, parseTunnelMap } from '../index.ts';

it('reads the four files of a real node, with the counters beside the facts', () => {
  const files = Object.entries(filesOf('cilium-real-stale-ipcache')).filter(([path]) => path.includes('node-1/cilium'));
  const { facts, gauges } = captureOf(Object.fromEntries(files)).nodes.get('node-1');
  expect(Object.keys(facts).sort()).toEqual(['agentStatus', 'ipcache', 'tunnelMap']);
  expect(facts.agentStatus).toEqual([{ problems: [], hostRouting: 'legacy', masquerading: 'iptables' }]);
  expect(facts.ipcache).toHaveLength(22);
  expect(facts.ipcache).toContainEqual({ prefix: '10.244.0.132/32', identity: 46401, endpoint: '192.168.60.99' });
  expect(facts.ipcache).toContainEqual({ prefix: '0.0.0.0/0', identity: 2 });
  expect(facts.tunnelMap[0]).toEqual({ address: '10.244.0.0', endpoint: '192.168.60.13' });
  expect(gauges.datapathDrops.map(({ packets }) => packets)).toEqual([1788, 1576, 376, 52, 40]);
});

it("reads other releases' ipcaches, and leaves out other clusters", () => {
  const text = lines(
    'fd00:0::5/128 identity=9 encryptkey=0 tunnelendpoint=fd01::2 flags=hastunnel,ipv6tunnel',
    '10.1.0.0/24 identity=2 encryptkey=0 tunnelendpoint=10.0.0.2 flags=skiptunnel,hastunnel',
    '10.1.0.7/32 identity=8 encryptkey=0 tunnelendpoint=0.0.0.0 nodeid=0',
    '10.1.0.7/32@2 identity=8 encryptkey=0 tunnelendpoint=10.9.0.2',
  );
  expect(parseIpcache(text)).toEqual([
    { prefix: 'fd00::5/128', identity: 9, endpoint: 'fd01::2' },
    { prefix: '10.1.0.0/24', identity: 2, endpoint: '10.0.0.2', skipsTunnel: true },
    { prefix: '10.1.0.7/32', identity: 8 },
  ]);
  expect(parseTunnelMap('{"10.1.0.0:0": ["10.0.0.2:0"]}')).toEqual([{ address: '10.1.0.0', endpoint: '10.0.0.2' }]);
});

it('names the failing part of an agent, and keeps its message out', () => {
  const text = lines(
    'Kubernetes:   Failure   Get "https://user:hunter2@10.0.0.1": timeout',
    'Cilium:       Warning   Kubernetes service is not ready',
    'Host Routing: BPF',
    'Masquerading: BPF   [eth0]',
    'Encryption:   Wireguard   [NodeEncryption: Disabled]',
  );
  expect(parseAgentStatus(text)).toEqual({
    problems: [
      { part: 'Cilium', state: 'Warning' },
      { part: 'Kubernetes', state: 'Failure' },
    ],
    hostRouting: 'bpf',
    masquerading: 'bpf',
    encryption: 'wireguard',
  });
});

it('adds up the rows of one reason', () => {
  const text = lines('Unknown L4 protocol EGRESS 3 90 1 a.c', 'Unknown L4 protocol EGRESS 4 90 2 b.c');
  expect(parseDatapathDrops(text)).toEqual([{ reason: 'Unknown L4 protocol', direction: 'egress', packets: 7 }]);
});

it.each([parseAgentStatus, parseDatapathDrops, parseIpcache])('refuses the output of another command (%#)', (parse) => {
  expect(() => parse('default via 10.0.0.1 dev eth0\n')).toThrow('this is not what `cilium-dbg');
});
